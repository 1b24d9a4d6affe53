//! One interface over the models of every release.

use ndarray::{Array1, Array2};
use serde::Serialize;
use serde_json::{json, Value};

use crate::job::Fields;
use crate::Result;

/// A method's result as RustyML returned it, so that timing leaves out the conversion.
pub trait Answer {
    fn to_json(&self) -> Value;
}

impl<T: Serialize> Answer for Array1<T> {
    fn to_json(&self) -> Value {
        self.iter().map(|item| json!(item)).collect()
    }
}

impl Answer for Array2<f64> {
    fn to_json(&self) -> Value {
        self.rows()
            .into_iter()
            .map(|row| json!(row.to_vec()))
            .collect()
    }
}

pub trait Estimator {
    fn fit(&mut self, x: &Array2<f64>, job: Fields) -> Result<()>;
    fn save(&self, path: &str) -> Result<()>;
    fn methods(&self) -> &'static [&'static str];
    fn call(&self, method: &str, rows: &Array2<f64>) -> Result<Box<dyn Answer>>;

    fn score(&self, _rows: &Array2<f64>, _targets: &Array1<f64>) -> Result<f64> {
        Err("this type has no score".into())
    }
}

/// Implements `Estimator` for a type, given the arguments of its `fit` and its inference methods.
macro_rules! estimator {
    ($model:ty, fit(x $(, $y:ident)?), [$($method:ident),+] $(, $extra:item)*) => {
        impl crate::estimator::Estimator for $model {
            fn fit(&mut self, x: &ndarray::Array2<f64>, _job: Fields) -> Result<()> {
                <$model>::fit(self, x $(, &_job.vector(stringify!($y))?)?)?;
                Ok(())
            }

            fn save(&self, path: &str) -> Result<()> {
                Ok(self.save_to_path(path)?)
            }

            fn methods(&self) -> &'static [&'static str] {
                &[$(stringify!($method)),+]
            }

            fn call(&self, method: &str, rows: &ndarray::Array2<f64>) -> Result<Box<dyn crate::estimator::Answer>> {
                match method {
                    $(stringify!($method) => Ok(Box::new(<$model>::$method(self, rows)?)),)+
                    _ => Err(format!("this type has no {method}").into()),
                }
            }

            $($extra)*
        }
    };
}

/// Calls each builder method whose setting is present. A `?` marks those that can fail.
macro_rules! configured {
    ($model:expr, $settings:ident $(, $name:ident => $method:ident($($fallible:tt)?))*) => {{
        #[allow(unused_mut)]
        let mut model = $model;
        $(if $settings.has(stringify!($name)) {
            model = model.$method($settings.get(stringify!($name))?)$($fallible)?;
        })*
        model
    }};
}

/// Builds a model from the job's settings, or loads it from the job's path if it has none.
macro_rules! built_or_loaded {
    ($job:ident, $model:ty, $built:expr) => {
        if $job.has("settings") {
            let model: $model = $built;
            Box::new(model)
        } else {
            Box::new(<$model>::load_from_path($job.text("path")?)?)
        }
    };
}
