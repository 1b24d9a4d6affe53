//! Weightless layers that 0.15 added and later releases kept. Compiled once for each release.

use super::krate::neural_network::layers::*;
use super::Assembly;
use crate::settings::{unknown, Settings};
use crate::{axes, Result};

type Pair = (usize, usize);

pub fn activation(name: &str, fields: Settings) -> Result<Activation> {
    Ok(match name {
        "LeakyReLU" => Activation::LeakyReLU { negative_slope: fields.get("negative_slope")? },
        "ELU" => Activation::ELU { alpha: fields.get("alpha")? },
        "SELU" => Activation::SELU,
        "Softplus" => Activation::Softplus,
        "Softsign" => Activation::Softsign,
        "HardSigmoid" => Activation::HardSigmoid,
        "Exponential" => Activation::Exponential,
        other => return unknown("activation", other),
    })
}

fn interpolation(s: Settings) -> Result<Interpolation> {
    Ok(match s.variant("interpolation").0 {
        "Nearest" => Interpolation::Nearest,
        "Bilinear" => Interpolation::Bilinear,
        "Bicubic" => Interpolation::Bicubic,
        "Lanczos3" => Interpolation::Lanczos3,
        "Lanczos5" => Interpolation::Lanczos5,
        other => return unknown("interpolation", other),
    })
}

pub fn add_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    match s.layer_type() {
        "LeakyReLU" => model.push(LeakyReLU::new(s.get("negative_slope")?)?),
        "ELU" => model.push(ELU::new(s.get("alpha")?)?),
        "SELU" => model.push(SELU::new()),
        "Softplus" => model.push(Softplus::new()),
        "Softsign" => model.push(Softsign::new()),
        "HardSigmoid" => model.push(HardSigmoid::new()),
        "Exponential" => model.push(Exponential::new()),
        "Identity" => model.push(Identity::new()),
        "Reshape" => model.push(Reshape::new(s.get("target_shape")?)?),
        "Permute" => model.push(Permute::new(s.get("dims")?)?),
        "RepeatVector" => model.push(RepeatVector::new(s.get("n")?)?),
        "UnitNormalization" => model.push(UnitNormalization::new(axes!(UnitNormalizationAxis, s, "axis"))?),
        "ZeroPadding1D" => model.push(ZeroPadding1D::new(s.get::<Pair>("padding")?)),
        "ZeroPadding2D" => model.push(ZeroPadding2D::new(s.get::<(Pair, Pair)>("padding")?)),
        "ZeroPadding3D" => model.push(ZeroPadding3D::new(s.get::<(Pair, Pair, Pair)>("padding")?)),
        "Cropping1D" => model.push(Cropping1D::new(s.get::<Pair>("cropping")?)),
        "Cropping2D" => model.push(Cropping2D::new(s.get::<(Pair, Pair)>("cropping")?)),
        "Cropping3D" => model.push(Cropping3D::new(s.get::<(Pair, Pair, Pair)>("cropping")?)),
        "UpSampling1D" => model.push(UpSampling1D::new(s.get("size")?)?),
        "UpSampling2D" => model.push(UpSampling2D::new(s.get::<Pair>("size")?, interpolation(s)?)?),
        "UpSampling3D" => model.push(UpSampling3D::new(s.get::<(usize, usize, usize)>("size")?)?),
        other => unknown("layer", other),
    }
}
