//! RustyML 0.9, whose layer constructors cannot fail.

use ndarray17::{Array1, Array2, ArrayD};
use rustyml9::{error::ModelError, machine_learning::*, neural_network::*, utility::*};
use serde_json::Value;

use crate::{job::Job, Result};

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

layers_of_releases_9_to_11!();
network_job!(SGD::new(0.2));

pub fn run(job: Job) -> Result<Value> {
    match job.text("type")? {
        "Sequential" => network(job),
        _ => before_release_12!(job, 1),
    }
}
