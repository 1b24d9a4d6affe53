//! Layers whose constructors are the same from 0.14 to 0.17. Compiled once for each release.

use super::krate::neural_network::layers::*;
use super::{newer_activation, Assembly};
use crate::settings::{unknown, Settings};
use crate::Result;

pub fn activation(s: Settings) -> Result<Activation> {
    Ok(match s.variant("activation") {
        ("Linear", _) => Activation::Linear,
        ("ReLU", _) => Activation::ReLU,
        ("Sigmoid", _) => Activation::Sigmoid,
        ("Tanh", _) => Activation::Tanh,
        ("Softmax", Settings(serde_json::Value::Null)) => Softmax::new().into(),
        (name, fields) => newer_activation(name, fields)?,
    })
}

pub fn padding(s: Settings) -> Result<PaddingType> {
    match s.variant("padding").0 {
        "Valid" | "" => Ok(PaddingType::Valid),
        "Same" => Ok(PaddingType::Same),
        other => unknown("padding", other),
    }
}

pub fn add_layer(model: &mut Assembly, s: Settings) -> Result<()> {
    match s.layer_type() {
        "Linear" => model.push(Linear::new()),
        "ReLU" => model.push(ReLU::new()),
        "Sigmoid" => model.push(Sigmoid::new()),
        "Tanh" => model.push(Tanh::new()),
        "GlobalMaxPooling1D" => model.push(GlobalMaxPooling1D::new()),
        "GlobalMaxPooling2D" => model.push(GlobalMaxPooling2D::new()),
        "GlobalMaxPooling3D" => model.push(GlobalMaxPooling3D::new()),
        "GlobalAveragePooling1D" => model.push(GlobalAveragePooling1D::new()),
        "GlobalAveragePooling2D" => model.push(GlobalAveragePooling2D::new()),
        "GlobalAveragePooling3D" => model.push(GlobalAveragePooling3D::new()),
        _ => super::add_newer_layer(model, s),
    }
}
