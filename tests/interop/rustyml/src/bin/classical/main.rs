//! Fits, saves, loads, runs and times classical models with the real RustyML releases.
//!
//! Each line of standard input is a job and each line of standard output is its result, both JSON.
//!
//! | Key of a job | Meaning |
//! | --- | --- |
//! | `release`, `type`, `path` | Such as `0.14`, `KMeans` or `KNN:i32`, and the model's file. |
//! | `settings` | Build the model and save it to `path`. Without this, load it from there. |
//! | `x`, `y` | Fit before saving. |
//! | `fit_fails` | Expect the fit to fail, and save the model all the same. |
//! | `rows`, `targets` | Give the `answers` of every method, and `score` against the targets. |
//! | `resave` | Save the model to this path too. |
//! | `time` | `{method, seconds, output}`: give the median `seconds` of a method on `rows`, or of `load`, and write its answer as raw doubles. |
//!
//! A matrix is a list of rows, or `{file, columns}` for raw little-endian doubles.

#[macro_use]
mod estimator;
mod job;
mod release13;
mod release14;
mod release17;

use std::io::{stdin, BufRead};
use std::time::Instant;
use std::{fs, thread};

use serde_json::{json, Map, Value};

use estimator::Estimator;
use job::Fields;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// RustyML recurses once per level of a tree.
const STACK_BYTES: usize = 1 << 30;

fn open(job: Fields) -> Result<Box<dyn Estimator>> {
    match job.text("release")? {
        "0.13" => release13::open(job),
        "0.14" => release14::open(job),
        "0.17" => release17::open(job),
        other => Err(format!("unknown release {other}").into()),
    }
}

fn answers(model: &dyn Estimator, job: Fields) -> Result<Value> {
    let rows = job.matrix("rows")?;
    let mut answers = Map::new();
    for &method in model.methods() {
        // The inverse is applied to the model's own output, whose width may differ from the rows'.
        let answer = match (method, answers.get("transform")) {
            ("inverse_transform", Some(transformed)) => {
                model.call(method, &job::matrix(transformed)?)?
            }
            _ => model.call(method, &rows)?,
        };
        answers.insert(method.into(), answer.to_json());
    }
    if job.has("targets") {
        answers.insert(
            "score".into(),
            json!(model.score(&rows, &job.vector("targets")?)?),
        );
    }
    Ok(answers.into())
}

/// Repeats `work` for about `seconds`, at least three times.
fn median_seconds(seconds: f64, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    let start = Instant::now();
    while times.len() < 3 || start.elapsed().as_secs_f64() < seconds {
        let call = Instant::now();
        work()?;
        times.push(call.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn append_doubles(value: &Value, bytes: &mut Vec<u8>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| append_doubles(item, bytes)),
        _ => bytes.extend(value.as_f64().unwrap_or(f64::NAN).to_le_bytes()),
    }
}

fn time(job: Fields) -> Result<f64> {
    let timing = job.child("time");
    let (method, seconds) = (timing.text("method")?, timing.get("seconds")?);
    if method == "load" {
        return median_seconds(seconds, || open(job).map(drop));
    }
    let (model, rows) = (open(job)?, job.matrix("rows")?);
    let mut bytes = Vec::new();
    append_doubles(&model.call(method, &rows)?.to_json(), &mut bytes);
    fs::write(timing.text("output")?, bytes)?;
    median_seconds(seconds, || model.call(method, &rows).map(drop))
}

fn run(line: &str) -> Result<Value> {
    let parsed = serde_json::from_str(line)?;
    let job = Fields(&parsed);
    if job.has("time") {
        return Ok(json!({"seconds": time(job)?}));
    }
    let mut model = open(job)?;
    if job.has("x") {
        let outcome = model.fit(&job.matrix("x")?, job);
        if !job.has("fit_fails") {
            outcome?;
        } else if outcome.is_ok() {
            return Err("the fit did not fail".into());
        }
    }
    if job.has("settings") {
        model.save(job.text("path")?)?;
    }
    if job.has("resave") {
        model.save(job.text("resave")?)?;
    }
    Ok(if job.has("rows") {
        json!({"answers": answers(&*model, job)?})
    } else {
        json!({})
    })
}

fn serve() {
    for line in stdin().lock().lines() {
        let result = run(&line.expect("jobs are UTF-8 text"));
        println!(
            "{}",
            result.unwrap_or_else(|error| json!({"error": error.to_string()}))
        );
    }
}

fn main() {
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(serve);
    worker
        .expect("a thread starts")
        .join()
        .expect("no job panics");
}
