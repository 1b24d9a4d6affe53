//! Typed access to the JSON of a job, or of one of its layers.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Job<'a>(pub &'a Value);

impl<'a> Job<'a> {
    pub fn has(self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        Ok(self.0[name].as_str().ok_or_else(|| format!("{name}: expected text"))?)
    }

    pub fn get<T: DeserializeOwned>(self, name: &str) -> Result<T> {
        Ok(T::deserialize(&self.0[name]).map_err(|error| format!("{name}: {error}"))?)
    }

    /// The shape and the values of a list of rows.
    pub fn matrix(self, name: &str) -> Result<((usize, usize), Vec<f64>)> {
        let rows: Vec<Vec<f64>> = self.get(name)?;
        Ok(((rows.len(), rows.first().map_or(0, Vec::len)), rows.concat()))
    }

    pub fn layers(self) -> impl Iterator<Item = Job<'a>> {
        self.0["layers"].as_array().into_iter().flatten().map(Job)
    }
}

pub fn unknown<T>(name: &str) -> Result<T> {
    Err(format!("this release has no {name}").into())
}
