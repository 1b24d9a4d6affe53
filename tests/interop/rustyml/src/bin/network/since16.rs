//! 0.16 and 0.17, where the model works out each layer's input shape. Compiled once for each release.

use serde_json::Value;

use super::common::{self, activation, padding};
use super::graphs::{self, Pending};
use super::krate::neural_network::layers::*;
use super::krate::neural_network::sequential::{Sequential, SequentialBuilder};
use super::krate::neural_network::traits::Layer;
use super::krate::neural_network::Shape;
use super::since15;
use crate::random::Random;
use crate::settings::{unknown, Architecture, Settings};
use crate::{axes, with, Network, Result, Tensor};

enum Builder {
    Sequential(SequentialBuilder, Shape),
    /// A graph's layers are kept here until the shapes that reach them are known.
    Graph(Vec<Box<dyn Pending>>),
}

pub struct Assembly {
    builder: Builder,
    random: Random,
}

impl Assembly {
    pub fn push(&mut self, mut layer: impl Layer) -> Result<()> {
        match &mut self.builder {
            Builder::Sequential(builder, shape) => {
                *shape = graphs::prepare(&mut layer, &[shape.clone()], &mut self.random)?;
                *builder = std::mem::take(builder).add(layer);
            }
            Builder::Graph(layers) => layers.push(Box::new(layer)),
        }
        Ok(())
    }
}

impl Network for Sequential {
    fn predict(&self, input: &Tensor) -> Result<Tensor> {
        Ok(Sequential::predict(self, input)?)
    }
    fn save(&self, path: &str) -> Result<()> {
        Ok(self.save_to_path(path)?)
    }
    fn load(&mut self, path: &str) -> Result<()> {
        Ok(self.load_from_path(path)?)
    }
    fn load_partial(&mut self, path: &str) -> Result<Value> {
        Ok(graphs::report_as_json(self.load_partial_from_path(path)?))
    }
}

pub fn activation_with_axis(name: &str, fields: Settings) -> Result<Activation> {
    match name {
        "Softmax" => Ok(Activation::Softmax { axis: fields.get("axis")? }),
        _ => since15::activation(name, fields),
    }
}

fn conv_padding(s: Settings) -> Result<ConvPadding> {
    match s.variant("padding").0 {
        "Causal" => Ok(ConvPadding::Causal),
        _ => Ok(padding(s)?.into()),
    }
}

fn add_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    macro_rules! recurrent {
        ($type:ident) => {{
            let layer = $type::new(s.get("units")?, activation(s)?)?;
            model.push(with!(layer, s, with_return_sequences("return_sequences"), with_go_backwards("go_backwards")))
        }};
    }
    macro_rules! convolution {
        ($layer:expr, $padding:expr) => {{
            let layer = $layer.with_padding($padding);
            model.push(with!(layer, s, with_dilation_rate("dilation_rate")?, with_use_bias("use_bias")))
        }};
    }
    macro_rules! normalization {
        ($layer:expr) => {
            model.push(with!($layer, s, with_center("center"), with_scale("scale")))
        };
    }
    match s.layer_type() {
        "Dense" => model.push(with!(Dense::new(s.get("units")?, activation(s)?)?, s, with_use_bias("use_bias"))),
        "SimpleRNN" => recurrent!(SimpleRNN),
        "LSTM" => recurrent!(LSTM),
        "GRU" => recurrent!(GRU),
        "Conv1D" => {
            let layer = Conv1D::new(s.get("filters")?, s.get("kernel_size")?, s.get("stride")?, activation(s)?)?;
            convolution!(layer, conv_padding(s)?)
        }
        "Conv2D" => {
            let layer = Conv2D::new(s.get("filters")?, s.get("kernel_size")?, s.get("strides")?, activation(s)?)?;
            convolution!(layer, padding(s)?)
        }
        "Conv3D" => {
            let layer = Conv3D::new(s.get("filters")?, s.get("kernel_size")?, s.get("strides")?, activation(s)?)?;
            convolution!(layer, padding(s)?)
        }
        "Conv1DTranspose" => {
            let layer =
                Conv1DTranspose::new(s.get("filters")?, s.get("kernel_size")?, s.get("stride")?, activation(s)?)?;
            convolution!(layer, padding(s)?)
        }
        "Conv2DTranspose" => {
            let layer =
                Conv2DTranspose::new(s.get("filters")?, s.get("kernel_size")?, s.get("strides")?, activation(s)?)?;
            convolution!(layer, padding(s)?)
        }
        "Conv3DTranspose" => {
            let layer =
                Conv3DTranspose::new(s.get("filters")?, s.get("kernel_size")?, s.get("strides")?, activation(s)?)?;
            convolution!(layer, padding(s)?)
        }
        "DepthwiseConv1D" => {
            let layer = DepthwiseConv1D::new(s.get("kernel_size")?, s.get("stride")?, activation(s)?)?;
            convolution!(with!(layer, s, with_depth_multiplier("depth_multiplier")?), padding(s)?)
        }
        "DepthwiseConv2D" => {
            let layer = DepthwiseConv2D::new(s.get("kernel_size")?, s.get("strides")?, activation(s)?)?;
            convolution!(with!(layer, s, with_depth_multiplier("depth_multiplier")?), padding(s)?)
        }
        "SeparableConv1D" => {
            let layer = SeparableConv1D::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                s.get("stride")?,
                s.get("depth_multiplier")?,
                activation(s)?,
            )?;
            convolution!(layer, padding(s)?)
        }
        "SeparableConv2D" => {
            let layer = SeparableConv2D::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                s.get("strides")?,
                s.get("depth_multiplier")?,
                activation(s)?,
            )?;
            convolution!(layer, padding(s)?)
        }
        "BatchNormalization" => normalization!(BatchNormalization::new(s.get("momentum")?, s.get("epsilon")?)?),
        "LayerNormalization" => {
            let axes = axes!(LayerNormalizationAxis, s, "normalized_axis");
            normalization!(LayerNormalization::new(s.get("epsilon")?)?.with_normalized_axis(axes)?)
        }
        "InstanceNormalization" => normalization!(InstanceNormalization::new(s.get("epsilon")?)?),
        "GroupNormalization" => normalization!(GroupNormalization::new(s.get("num_groups")?, s.get("epsilon")?)?),
        "Embedding" => model.push(Embedding::new(s.get("input_dim")?, s.get("output_dim")?)?),
        "PReLU" => model.push(with!(PReLU::new(s.get("alpha")?)?, s, with_shared_axes("shared_axes")?)),
        "MaxPooling1D" => {
            let layer = MaxPooling1D::new(s.get("pool_size")?);
            model.push(with!(layer, s, with_stride("stride")?).with_padding(padding(s)?))
        }
        "MaxPooling2D" => {
            let layer = MaxPooling2D::new(s.get("pool_size")?);
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "MaxPooling3D" => {
            let layer = MaxPooling3D::new(s.get("pool_size")?);
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "AveragePooling1D" => {
            let layer = AveragePooling1D::new(s.get("pool_size")?);
            model.push(with!(layer, s, with_stride("stride")?).with_padding(padding(s)?))
        }
        "AveragePooling2D" => {
            let layer = AveragePooling2D::new(s.get("pool_size")?);
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "AveragePooling3D" => {
            let layer = AveragePooling3D::new(s.get("pool_size")?);
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "Dropout" => model.push(Dropout::new(s.get("rate")?)?),
        "SpatialDropout1D" => model.push(SpatialDropout1D::new(s.get("rate")?)?),
        "SpatialDropout2D" => model.push(SpatialDropout2D::new(s.get("rate")?)?),
        "SpatialDropout3D" => model.push(SpatialDropout3D::new(s.get("rate")?)?),
        "GaussianDropout" => model.push(GaussianDropout::new(s.get("rate")?)?),
        "GaussianNoise" => model.push(GaussianNoise::new(s.get("stddev")?)?),
        "Flatten" => model.push(Flatten::new()),
        "Softmax" => model.push(with!(Softmax::new(), s, with_axis("axis"))),
        "Rescaling" => model.push(with!(Rescaling::new(s.get("scale")?), s, with_offset("offset"))),
        "Reverse" => model.push(Reverse::new(s.get("axis")?)),
        "Concatenate" => model.push(Concatenate::new(s.get("axis")?)),
        "Add" => model.push(Add::new()),
        "Subtract" => model.push(Subtract::new()),
        "Multiply" => model.push(Multiply::new()),
        "Average" => model.push(Average::new()),
        "Maximum" => model.push(Maximum::new()),
        "Minimum" => model.push(Minimum::new()),
        _ => common::add_layer(model, s),
    }
}

pub fn build(architecture: &Architecture, random: Random) -> Result<Box<dyn Network>> {
    let input = Shape::known(&architecture.batch_shape(2)?);
    let wiring = architecture.wiring()?;
    let builder = match wiring {
        Some(_) => Builder::Graph(Vec::new()),
        None => Builder::Sequential(SequentialBuilder::new(), input.clone()),
    };
    let mut assembly = Assembly { builder, random };
    for layer in architecture.layers() {
        add_layer(&mut assembly, layer)?;
    }
    match assembly.builder {
        Builder::Sequential(builder, _) => Ok(Box::new(builder.build(&input)?)),
        Builder::Graph(layers) => graphs::build(layers, wiring.expect("a graph has wiring"), assembly.random),
    }
}
