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
pub use format1::{build, Assembly};
use format1::{push_convolution, push_random};
use krate::neural_network::layers::layer_weight::LayerWeight;
use krate::neural_network::layers::*;
use krate::neural_network::traits::Layer;
use since15::activation as newer_activation;

fn add_newer_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    let shape = model.shape.clone();
    match s.layer_type() {
        "Conv1DTranspose" => push_convolution!(model, s, Conv1DTranspose, "stride"),
        "Conv2DTranspose" => push_convolution!(model, s, Conv2DTranspose, "strides"),
        "Conv3DTranspose" => push_convolution!(model, s, Conv3DTranspose, "strides"),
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
