//! RustyML 0.14, which writes format 1.

#[path = "common.rs"]
mod common;
#[path = "format1.rs"]
mod format1;

use rustyml14 as krate;

use crate::settings::{unknown, Settings};
use crate::Result;
pub use format1::{build, Assembly};

fn newer_activation(name: &str, _: Settings) -> Result<krate::neural_network::layers::Activation> {
    unknown("activation", name)
}

fn add_newer_layer(_: &mut Assembly, s: Settings) -> Result<()> {
    unknown("layer", s.layer_type())
}
