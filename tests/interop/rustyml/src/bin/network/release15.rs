//! RustyML 0.15, which writes format 1.

#[path = "common.rs"]
mod common;
#[path = "format1.rs"]
mod format1;
#[path = "since15.rs"]
mod since15;

use rustyml15 as krate;

use crate::settings::Settings;
use crate::{with, Result};
use common::{activation, padding};
use format1::push_random;
pub use format1::{build, Assembly};
use krate::neural_network::layers::layer_weight::LayerWeight;
use krate::neural_network::layers::*;
use krate::neural_network::traits::Layer;
use since15::activation as newer_activation;

fn add_newer_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    let shape = model.shape.clone();
    match s.layer_type() {
        "Conv1DTranspose" => {
            let layer = Conv1DTranspose::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                shape,
                s.get("stride")?,
                activation(s)?,
            )?;
            push_random!(model, Conv1DTranspose { weight, bias }, layer.with_padding(padding(s)?))
        }
        "Conv2DTranspose" => {
            let layer = Conv2DTranspose::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                shape,
                s.get("strides")?,
                activation(s)?,
            )?;
            push_random!(model, Conv2DTranspose { weight, bias }, layer.with_padding(padding(s)?))
        }
        "Conv3DTranspose" => {
            let layer = Conv3DTranspose::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                shape,
                s.get("strides")?,
                activation(s)?,
            )?;
            push_random!(model, Conv3DTranspose { weight, bias }, layer.with_padding(padding(s)?))
        }
        "DepthwiseConv1D" => {
            let layer = with!(
                DepthwiseConv1D::new(s.get("kernel_size")?, shape, s.get("stride")?, activation(s)?)?,
                s,
                with_depth_multiplier("depth_multiplier")?
            );
            push_random!(model, DepthwiseConv1D { weight, bias }, layer.with_padding(padding(s)?))
        }
        "SeparableConv1D" => {
            let layer = SeparableConv1D::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                shape,
                s.get("stride")?,
                s.get("depth_multiplier")?,
                activation(s)?,
            )?;
            push_random!(
                model,
                SeparableConv1D { depthwise_weight, pointwise_weight, bias },
                layer.with_padding(padding(s)?)
            )
        }
        "Embedding" => {
            let layer = Embedding::new(s.get("input_dim")?, s.get("output_dim")?)?;
            push_random!(model, Embedding { embeddings }, layer)
        }
        "PReLU" => {
            let layer = with!(PReLU::new(shape, s.get("alpha")?)?, s, with_shared_axes("shared_axes")?);
            push_random!(model, PReLU { alpha }, layer)
        }
        _ => since15::add_layer(model, s),
    }
}
