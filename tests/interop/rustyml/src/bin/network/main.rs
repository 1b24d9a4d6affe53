//! Builds networks with the real RustyML releases from modelkeep's architecture files.

mod nested;
mod random;
mod release13;
mod release14;
mod release15;
mod release16;
mod release17;
mod settings;

use std::time::Instant;
use std::{env, fs};

use ndarray::ArrayD;
use serde_json::{json, Value};

use random::Random;
use settings::Architecture;

const USAGE: &str = "usage: network COMMAND RELEASE ARCH.json WEIGHTS.bin ...
  write      SEED                        save random weights; print ARCH.json with inputs and outputs
  predict    RESAVED.bin                 load, answer the cases of ARCH.json, and save again
  partial                                load what fits ARCH.json, and print the report
  time       IN.f32 OUT.f32 SECONDS      load, predict raw little-endian rows, print the median time
  time-load  SECONDS                     print the median time of loading";

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
pub type Tensor = ArrayD<f32>;

/// What the commands need from a model of any release.
pub trait Network {
    fn predict(&self, input: &Tensor) -> Result<Tensor>;
    fn save(&self, path: &str) -> Result<()>;
    fn load(&mut self, path: &str) -> Result<()>;
    /// Loads what fits, and lists the arrays that were applied, missing and unused.
    fn load_partial(&mut self, _path: &str) -> Result<Value> {
        Err("this release has no partial load".into())
    }
}

fn build(release: &str, architecture: &Architecture, random: Random) -> Result<Box<dyn Network>> {
    match release {
        "0.13" => release13::build(architecture),
        "0.14" => release14::build(architecture, random),
        "0.15" => release15::build(architecture, random),
        "0.16" => release16::build(architecture, random),
        "0.17" => release17::build(architecture, random),
        _ => Err(format!("unknown release {release}").into()),
    }
}

fn answer(network: &dyn Network, input: &Tensor) -> Result<Value> {
    let output = network.predict(input)?;
    let flat = |tensor: &Tensor| tensor.iter().map(|&x| shortest(x)).collect::<Vec<_>>();
    Ok(json!({
        "input_shape": input.shape(), "input": flat(input),
        "output_shape": output.shape(), "output": flat(&output),
    }))
}

/// The double with the fewest digits that rounds to `value`, to keep fixtures small.
fn shortest(value: f32) -> f64 {
    value.to_string().parse().expect("a float prints as a number")
}

fn random_case(network: &dyn Network, architecture: &Architecture, seed: u64) -> Result<Value> {
    let mut random = Random::new(!seed);
    let first = architecture.layers().next().ok_or("no layers")?;
    let (low, high) = match first.layer_type() {
        "Embedding" => (0.0, first.get::<f32>("input_dim")?),
        _ => (-2.0, 2.0),
    };
    let sixteenths = || (random.uniform(low, high) * 16.0).floor() / 16.0;
    answer(network, &Tensor::from_shape_simple_fn(architecture.batch_shape(2)?, sixteenths))
}

fn replay(network: &dyn Network, case: &Value) -> Result<Value> {
    let shape: Vec<usize> = serde_json::from_value(case["input_shape"].clone())?;
    let values: Vec<f32> = serde_json::from_value(case["input"].clone())?;
    answer(network, &Tensor::from_shape_vec(shape, values)?)
}

fn read_rows(path: &str, architecture: &Architecture) -> Result<Tensor> {
    let values: Vec<f32> = fs::read(path)?
        .chunks_exact(4)
        .map(|bytes| f32::from_le_bytes(bytes.try_into().expect("four bytes")))
        .collect();
    let row_size: usize = architecture.batch_shape(1)?.iter().product();
    Ok(Tensor::from_shape_vec(architecture.batch_shape(values.len() / row_size)?, values)?)
}

/// Repeats `work` for about `seconds`, at least three times, and prints the median.
fn print_median_time(seconds: f64, mut work: impl FnMut() -> Result<()>) -> Result<()> {
    let mut times = Vec::new();
    let start = Instant::now();
    while times.len() < 3 || start.elapsed().as_secs_f64() < seconds {
        let call = Instant::now();
        work()?;
        times.push(call.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    println!("{}", json!({"seconds": times[times.len() / 2], "calls": times.len()}));
    Ok(())
}

fn run(arguments: &[&str]) -> Result<()> {
    let [command, release, architecture_path, weights, rest @ ..] = arguments else {
        return Err(USAGE.into());
    };
    let architecture = Architecture(serde_json::from_slice(&fs::read(architecture_path)?)?);
    let loaded = || -> Result<Box<dyn Network>> {
        let mut network = build(release, &architecture, Random::keeping_weights())?;
        network.load(weights)?;
        Ok(network)
    };
    match (*command, rest) {
        ("write", [seed]) => {
            let seed = seed.parse()?;
            let network = build(release, &architecture, Random::new(seed))?;
            network.save(weights)?;
            let mut described = architecture.0.clone();
            described["release"] = json!(release);
            described["seed"] = json!(seed);
            described["cases"] = json!([random_case(&*network, &architecture, seed)?]);
            println!("{described}");
        }
        ("predict", [resaved]) => {
            let network = loaded()?;
            let cases = architecture.0["cases"].as_array().ok_or("no cases")?;
            let answers: Result<Vec<_>> = cases.iter().map(|case| replay(&*network, case)).collect();
            println!("{}", json!({"cases": answers?}));
            network.save(resaved)?;
        }
        ("partial", []) => {
            println!("{}", build(release, &architecture, Random::keeping_weights())?.load_partial(weights)?);
        }
        ("time", [input, output, seconds]) => {
            let network = loaded()?;
            let rows = read_rows(input, &architecture)?;
            let answers = network.predict(&rows)?;
            fs::write(output, answers.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())?;
            print_median_time(seconds.parse()?, || network.predict(&rows).map(drop))?;
        }
        ("time-load", [seconds]) => {
            let mut network = loaded()?;
            print_median_time(seconds.parse()?, || network.load(weights))?;
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let Err(error) = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

/// Implements `Network` for a release's `Sequential`.
#[macro_export]
macro_rules! sequential_is_a_network {
    () => {
        impl $crate::Network for Sequential {
            fn predict(&self, input: &$crate::Tensor) -> Result<$crate::Tensor> {
                Ok(Sequential::predict(self, input)?)
            }
            fn save(&self, path: &str) -> Result<()> {
                Ok(self.save_to_path(path)?)
            }
            fn load(&mut self, path: &str) -> Result<()> {
                Ok(self.load_from_path(path)?)
            }
        }
    };
}
