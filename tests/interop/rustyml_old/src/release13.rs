//! The networks of RustyML 0.13. The package in ../rustyml drives its classical models.

use ndarray17::ArrayD;
use rustyml13::neural_network::{layers::*, losses::*, optimizers::*, sequential::Sequential};
use serde_json::Value;

use crate::{job::Job, Result};

layers_of_releases_12_and_13!();
network_job!(SGD::new(0.2, 0.0, false, 0.0)?);

pub fn run(job: Job) -> Result<Value> {
    match job.text("type")? {
        "Sequential" => network(job),
        other => crate::job::unknown(other),
    }
}
