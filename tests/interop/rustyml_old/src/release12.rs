//! RustyML 0.12, the last release that saves JSON.

use ndarray17::{Array1, Array2, ArrayD};
use rustyml12::neural_network::{layers::*, losses::*, optimizers::*, sequential::Sequential};
use rustyml12::{machine_learning::*, utils::*};
use serde_json::Value;

use crate::{job::Job, Result};

layers_of_releases_12_and_13!();
network_job!(SGD::new(0.2, 0.0, false, 0.0)?);

pub fn run(job: Job) -> Result<Value> {
    match job.text("type")? {
        "Sequential" => network(job),
        "LDA" => model!(job, LDA, fit(x, y), predict, transform),
        "MeanShift" => model!(job, MeanShift, fit(x), predict),
        "DBSCAN" => model!(job, DBSCAN, fit(x), predict),
        _ => any_release!(job),
    }
}
