//! RustyML 0.11.

use ndarray17::{Array1, Array2, ArrayD};
use rustyml11::error::ModelError;
use rustyml11::neural_network::layer::{layer_weight::LayerWeight, TrainingParameters};
use rustyml11::neural_network::{neural_network_trait::*, sequential::Sequential};
use rustyml11::prelude::{machine_learning_prelude::*, neural_network_prelude::*, utility_prelude::*};
use serde_json::Value;

use crate::{job::Job, Result};

layers_of_releases_9_to_11!();
network_job!(SGD::new(0.2)?);

pub fn run(job: Job) -> Result<Value> {
    match job.text("type")? {
        "Sequential" => network(job),
        _ => before_release_12!(job),
    }
}
