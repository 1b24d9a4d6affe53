//! RustyML 0.13, whose files have no header. They are only ever refused, so Dense is enough.

use rustyml13::neural_network::layers::{Activation, Dense};
use rustyml13::neural_network::sequential::Sequential;

use crate::settings::{unknown, Architecture};
use crate::{sequential_is_a_network, Network, Result};

sequential_is_a_network!();

pub fn build(architecture: &Architecture) -> Result<Box<dyn Network>> {
    let mut model = Sequential::new();
    for s in architecture.layers() {
        if s.layer_type() != "Dense" || s.variant("activation").0 != "Tanh" {
            return unknown("layer", &s.0.to_string());
        }
        let layer = Dense::new(s.get("input_dim")?, s.get("units")?, Activation::Tanh)?;
        model.add(layer.with_random_state(13));
    }
    Ok(Box::new(model))
}
