//! RustyML 0.8, which takes array views and whose constructors cannot fail.

use ndarray16::{Array1, Array2, ArrayD};
use rustyml8::{machine_learning::*, neural_network::*, utility::*};
use serde_json::Value;

use crate::{job::Job, Result};

macro_rules! lend {
    ($value:expr) => {
        $value.view()
    };
}
macro_rules! made {
    ($value:expr) => {
        $value
    };
}
macro_rules! predicted {
    ($value:expr) => {
        $value
    };
}
macro_rules! function_of {
    ($value:expr) => {
        Some(activation($value)?)
    };
}

activation_as_enum!();
network_job!(SGD::new(0.2));

fn add_layer(builder: &mut Builder, layer: Job) -> Result<()> {
    let shape = builder.shape.clone();
    add_layer_before_release_12!(builder, layer, shape)
}

pub fn run(job: Job) -> Result<Value> {
    match job.text("type")? {
        "Sequential" => network(job),
        _ => before_release_12!(job, 1),
    }
}
