//! 0.16 and 0.17, where the model works out each layer's input shape. Compiled once for each release.

use super::common::{self, activation, padding};
use super::krate::neural_network::graph::{Graph, GraphBuilder, NodeId};
use super::krate::neural_network::layers::*;
use super::krate::neural_network::sequential::{Sequential, SequentialBuilder};
use super::krate::neural_network::traits::Layer;
use super::krate::neural_network::Shape;
use super::since15;
use crate::random::Random;
use crate::settings::{unknown, Architecture, Settings};
use crate::{axes, sequential_is_a_network, with, Network, Result, Tensor};

sequential_is_a_network!();

impl Network for Graph {
    fn predict(&self, input: &Tensor) -> Result<Tensor> {
        Ok(Graph::predict(self, &[input])?.remove(0))
    }
    fn save(&self, path: &str) -> Result<()> {
        Ok(self.save_to_path(path)?)
    }
    fn load(&mut self, path: &str) -> Result<()> {
        Ok(self.load_from_path(path)?)
    }
}

enum Builder {
    Sequential(SequentialBuilder),
    Graph(GraphBuilder, Vec<NodeId>),
}

/// Value 0 is the model's input, and value i + 1 the output of layer i.
pub struct Assembly {
    builder: Builder,
    value_shapes: Vec<Shape>,
    /// The values that feed the next layer.
    inputs: Vec<usize>,
    random: Random,
}

impl Assembly {
    pub fn push(&mut self, mut layer: impl Layer) -> Result<()> {
        self.prepare(&mut layer)?;
        match &mut self.builder {
            Builder::Sequential(builder) => *builder = std::mem::take(builder).add(layer),
            Builder::Graph(builder, nodes) => {
                let inputs: Vec<NodeId> = self.inputs.iter().map(|&value| nodes[value]).collect();
                nodes.push(builder.add(layer, &inputs));
            }
        }
        Ok(())
    }

    fn prepare(&mut self, layer: &mut dyn Layer) -> Result<()> {
        let shapes: Vec<Shape> = self.inputs.iter().map(|&value| self.value_shapes[value].clone()).collect();
        layer.build_many(&shapes)?;
        self.value_shapes.push(layer.compute_output_shape_many(&shapes)?);
        for array in layer.weights_mut() {
            self.random.fill(array.name, array.value);
        }
        Ok(())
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

/// An architecture with a top-level `wiring`, the values that feed each layer, becomes a graph model.
pub fn build(architecture: &Architecture, random: Random) -> Result<Box<dyn Network>> {
    let input = Shape::known(&architecture.batch_shape(2)?);
    let wiring: Option<Vec<Vec<usize>>> = Settings(&architecture.0).get("wiring")?;
    let builder = if wiring.is_some() {
        let mut graph = GraphBuilder::new();
        let nodes = vec![graph.input(input.clone())];
        Builder::Graph(graph, nodes)
    } else {
        Builder::Sequential(SequentialBuilder::new())
    };
    let mut assembly = Assembly { builder, value_shapes: vec![input.clone()], inputs: Vec::new(), random };
    for (index, layer) in architecture.layers().enumerate() {
        assembly.inputs = wiring.as_ref().map_or(vec![index], |wiring| wiring[index].clone());
        add_layer(&mut assembly, layer)?;
    }
    Ok(match assembly.builder {
        Builder::Sequential(builder) => Box::new(builder.build(&input)?),
        Builder::Graph(builder, nodes) => Box::new(builder.build(&nodes[nodes.len() - 1..])?),
    })
}
