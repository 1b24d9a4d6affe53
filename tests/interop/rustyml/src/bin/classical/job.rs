//! Typed access to the JSON of a job.

use std::fs;

use ndarray::{Array1, Array2};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    pub fn has(self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    pub fn child(self, name: &str) -> Fields<'a> {
        Fields(&self.0[name])
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        Ok(self.0[name]
            .as_str()
            .ok_or_else(|| format!("{name}: expected text"))?)
    }

    /// Enums are spelled as serde spells them: `"Auto"`, `{"Minkowski": 3.0}`.
    pub fn get<T: DeserializeOwned>(self, name: &str) -> Result<T> {
        Ok(T::deserialize(&self.0[name]).map_err(|error| format!("{name}: {error}"))?)
    }

    pub fn vector<T: DeserializeOwned>(self, name: &str) -> Result<Array1<T>> {
        Ok(Array1::from_vec(self.get(name)?))
    }

    pub fn matrix(self, name: &str) -> Result<Array2<f64>> {
        matrix(&self.0[name])
    }
}

pub fn matrix(value: &Value) -> Result<Array2<f64>> {
    let fields = Fields(value);
    let (columns, values): (usize, Vec<f64>) = if fields.has("file") {
        let bytes = fs::read(fields.text("file")?)?;
        let double = |chunk: &[u8]| f64::from_le_bytes(chunk.try_into().expect("eight bytes"));
        (
            fields.get("columns")?,
            bytes.chunks_exact(8).map(double).collect(),
        )
    } else {
        let rows: Vec<Vec<f64>> = serde_json::from_value(value.clone())?;
        (
            rows.first().ok_or("a matrix needs a row")?.len(),
            rows.concat(),
        )
    };
    Ok(Array2::from_shape_vec(
        (values.len() / columns, columns),
        values,
    )?)
}
