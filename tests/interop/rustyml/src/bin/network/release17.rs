//! RustyML 0.17, which writes format 4.

#[path = "common.rs"]
mod common;
#[path = "graphs.rs"]
mod graphs;
#[path = "since15.rs"]
mod since15;
#[path = "since16.rs"]
mod since16;

use rustyml17 as krate;

use crate::settings::Settings;
use crate::{with, Result};
use krate::neural_network::layers::{Activation, Mish, SiLU, GELU};
pub use since16::{build, Assembly};

fn newer_activation(name: &str, fields: Settings) -> Result<Activation> {
    match name {
        "GELU" => Ok(Activation::GELU { approximate: fields.get("approximate")? }),
        "SiLU" => Ok(Activation::SiLU),
        "Mish" => Ok(Activation::Mish),
        _ => since16::activation_with_axis(name, fields),
    }
}

fn add_newer_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    match s.layer_type() {
        "GELU" => model.push(with!(GELU::new(), s, with_approximate("approximate"))),
        "SiLU" => model.push(SiLU::new()),
        "Mish" => model.push(Mish::new()),
        "Residual" => model.push(crate::nested::Residual::new(s.get("units")?, s.get("depth")?)?),
        "Block" => model.push(crate::nested::Block::new(s)?),
        _ => since15::add_layer(model, s),
    }
}
