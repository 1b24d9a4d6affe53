//! 0.14 and 0.15, where a layer is told its input shape. Compiled once for each release.

use super::common::{self, activation, padding};
use super::krate::neural_network::layers::layer_weight::LayerWeight;
use super::krate::neural_network::layers::*;
use super::krate::neural_network::losses::MeanSquaredError;
use super::krate::neural_network::optimizers::SGD;
use super::krate::neural_network::sequential::Sequential;
use super::krate::neural_network::traits::Layer;
use crate::random::Random;
use crate::settings::{unknown, Architecture, Settings};
use crate::{axes, sequential_is_a_network, with, Network, Result, Tensor};

sequential_is_a_network!();

pub struct Assembly {
    model: Sequential,
    /// The input shape of the next layer, with the batch.
    pub shape: Vec<usize>,
    pub random: Random,
}

impl Assembly {
    pub fn push(&mut self, layer: impl Layer) -> Result<()> {
        self.shape = layer.predict(&Tensor::zeros(self.shape.clone()))?.shape().to_vec();
        self.model.add(layer);
        Ok(())
    }
}

/// Adds a layer after giving random values to the named arrays of its `LayerWeight` variant.
macro_rules! push_random {
    ($model:ident, $variant:ident { $($array:ident),+ }, $layer:expr) => {{
        let mut layer = $layer;
        let LayerWeight::$variant(weights) = layer.get_weights() else { unreachable!() };
        $(
            let mut $array = weights.$array.into_owned();
            $model.random.fill(stringify!($array), $array.view_mut());
        )+
        layer.set_weights($($array),+)?;
        $model.push(layer)
    }};
}

macro_rules! push_convolution {
    ($model:ident, $s:ident, $type:ident, $strides:literal) => {{
        let shape = $model.shape.clone();
        let layer = $type::new($s.get("filters")?, $s.get("kernel_size")?, shape, $s.get($strides)?, activation($s)?)?;
        push_random!($model, $type { weight, bias }, layer.with_padding(padding($s)?))
    }};
}

#[allow(unused_imports)] // 0.14 has no further layers with weights
pub(super) use {push_convolution, push_random};

fn add_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    let shape = model.shape.clone();
    match s.layer_type() {
        "Dense" => {
            let layer = Dense::new(s.get("input_dim")?, s.get("units")?, activation(s)?)?;
            push_random!(model, Dense { weight, bias }, layer)
        }
        "SimpleRNN" => {
            let layer = SimpleRNN::new(s.get("input_dim")?, s.get("units")?, activation(s)?)?;
            push_random!(model, SimpleRNN { kernel, recurrent_kernel, bias }, layer)
        }
        "LSTM" => {
            let layer = LSTM::new(s.get("input_dim")?, s.get("units")?, activation(s)?)?;
            push_random!(model, LSTM { kernel, recurrent_kernel, bias }, layer)
        }
        "GRU" => {
            let layer = GRU::new(s.get("input_dim")?, s.get("units")?, activation(s)?)?;
            push_random!(model, GRU { kernel, recurrent_kernel, bias }, layer)
        }
        "Conv1D" => push_convolution!(model, s, Conv1D, "stride"),
        "Conv2D" => push_convolution!(model, s, Conv2D, "strides"),
        "Conv3D" => push_convolution!(model, s, Conv3D, "strides"),
        "DepthwiseConv2D" => {
            let layer = with!(
                DepthwiseConv2D::new(s.get("kernel_size")?, shape, s.get("strides")?, activation(s)?)?,
                s,
                with_depth_multiplier("depth_multiplier")?
            );
            push_random!(model, DepthwiseConv2D { weight, bias }, layer.with_padding(padding(s)?))
        }
        "SeparableConv2D" => {
            let layer = SeparableConv2D::new(
                s.get("filters")?,
                s.get("kernel_size")?,
                shape,
                s.get("strides")?,
                s.get("depth_multiplier")?,
                activation(s)?,
            )?;
            push_random!(
                model,
                SeparableConv2D { depthwise_weight, pointwise_weight, bias },
                layer.with_padding(padding(s)?)
            )
        }
        "BatchNormalization" => {
            let layer = BatchNormalization::new(shape, s.get("momentum")?, s.get("epsilon")?)?;
            push_random!(model, BatchNormalization { gamma, beta, running_mean, running_var }, layer)
        }
        "LayerNormalization" => {
            let axes = axes!(LayerNormalizationAxis, s, "normalized_axis");
            let layer = LayerNormalization::new(shape, s.get("epsilon")?)?.with_normalized_axis(axes)?;
            push_random!(model, LayerNormalization { gamma, beta }, layer)
        }
        "InstanceNormalization" => {
            let layer = InstanceNormalization::new(shape, s.get("epsilon")?)?;
            push_random!(model, InstanceNormalization { gamma, beta }, layer)
        }
        "GroupNormalization" => {
            let layer = GroupNormalization::new(shape, s.get("num_groups")?, s.get("epsilon")?)?;
            push_random!(model, GroupNormalization { gamma, beta }, layer)
        }
        "MaxPooling1D" => {
            let layer = MaxPooling1D::new(s.get("pool_size")?, shape)?;
            model.push(with!(layer, s, with_stride("stride")?).with_padding(padding(s)?))
        }
        "MaxPooling2D" => {
            let layer = MaxPooling2D::new(s.get("pool_size")?, shape)?;
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "MaxPooling3D" => {
            let layer = MaxPooling3D::new(s.get("pool_size")?, shape)?;
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "AveragePooling1D" => {
            let layer = AveragePooling1D::new(s.get("pool_size")?, shape)?;
            model.push(with!(layer, s, with_stride("stride")?).with_padding(padding(s)?))
        }
        "AveragePooling2D" => {
            let layer = AveragePooling2D::new(s.get("pool_size")?, shape)?;
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "AveragePooling3D" => {
            let layer = AveragePooling3D::new(s.get("pool_size")?, shape)?;
            model.push(with!(layer, s, with_strides("strides")?).with_padding(padding(s)?))
        }
        "Dropout" => model.push(Dropout::new(s.get("rate")?, shape)?),
        "SpatialDropout1D" => model.push(SpatialDropout1D::new(s.get("rate")?, shape)?),
        "SpatialDropout2D" => model.push(SpatialDropout2D::new(s.get("rate")?, shape)?),
        "SpatialDropout3D" => model.push(SpatialDropout3D::new(s.get("rate")?, shape)?),
        "GaussianDropout" => model.push(GaussianDropout::new(s.get("rate")?, shape)?),
        "GaussianNoise" => model.push(GaussianNoise::new(s.get("stddev")?, shape)?),
        "Flatten" => model.push(Flatten::new(shape)?),
        "Softmax" => model.push(Softmax::new()),
        _ => common::add_layer(model, s),
    }
}

pub fn build(architecture: &Architecture, random: Random) -> Result<Box<dyn Network>> {
    let mut assembly = Assembly { model: Sequential::new_with_seed(1), shape: architecture.batch_shape(2)?, random };
    for layer in architecture.layers() {
        add_layer(&mut assembly, layer)?;
    }
    let Assembly { mut model, mut shape, mut random } = assembly;
    // Training changes the `output_shape` texts in the file, so one fixture takes a few steps.
    if architecture.0["trained"] == true {
        shape[0] = 3;
        let input = Tensor::from_shape_simple_fn(architecture.batch_shape(3)?, || random.uniform(-1.0, 1.0));
        model.compile(SGD::new(0.05, 0.0, false, 0.0)?, MeanSquaredError::new());
        model.fit(&input, &Tensor::ones(shape), 3)?;
    }
    Ok(Box::new(model))
}
