//! Trains, saves and runs models with the real RustyML 0.8 to 0.13: `rustyml-old JOBS RESULTS`.
//!
//! Each line of JOBS is a job and each line of RESULTS its result, both JSON. Results go to a file
//! because these releases print while they train.
//!
//! | Key of a job | Meaning |
//! | --- | --- |
//! | `release`, `type`, `path` | Such as `0.11`, `KMeans`, `KNN:i32` or `Sequential`, and the file to save. |
//! | `settings` | A classical model's fields before fitting, as serde spells them. |
//! | `x`, `y` | Rows and targets to fit a classical model on. It is saved even if the fit fails. |
//! | `layers`, `input_shape`, `epochs` | A network as an architecture file describes it, and how long to train it. |
//! | `rows` | Give the `answers` of every method. A network is trained on these rows too. |

#[macro_use]
mod conventions;
#[macro_use]
mod classical;
#[macro_use]
mod network;
mod job;
mod release10;
mod release11;
mod release12;
mod release13;
mod release8;
mod release9;

use std::{env, fs, panic};

use serde_json::{json, Value};

use job::Job;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn run(job: Job) -> Result<Value> {
    match job.text("release")? {
        "0.8" => release8::run(job),
        "0.9" => release9::run(job),
        "0.10" => release10::run(job),
        "0.11" => release11::run(job),
        "0.12" => release12::run(job),
        "0.13" => release13::run(job),
        other => Err(format!("unknown release {other}").into()),
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().collect();
    let [_, jobs, results] = &arguments[..] else {
        return Err("usage: rustyml-old JOBS RESULTS".into());
    };
    let mut output = String::new();
    for line in fs::read_to_string(jobs)?.lines() {
        let job: Value = serde_json::from_str(line)?;
        // The early releases refuse bad input by panicking.
        let result = panic::catch_unwind(|| run(Job(&job)).map_err(|error| error.to_string()));
        let result = result.unwrap_or_else(|_| Err("RustyML panicked".into()));
        output += &format!("{}\n", result.unwrap_or_else(|error| json!({"error": error})));
    }
    Ok(fs::write(results, output)?)
}
