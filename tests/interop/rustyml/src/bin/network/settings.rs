//! Typed access to an architecture file.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

pub struct Architecture(pub Value);

impl Architecture {
    pub fn layers(&self) -> impl Iterator<Item = Settings<'_>> {
        self.0["layers"].as_array().into_iter().flatten().map(Settings)
    }

    pub fn batch_shape(&self, batch: usize) -> Result<Vec<usize>> {
        let mut shape: Vec<usize> = Settings(&self.0).get("input_shape")?;
        shape.insert(0, batch);
        Ok(shape)
    }
}

/// The arguments of one layer, or the fields of one enum variant.
#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a Value);

impl<'a> Settings<'a> {
    pub fn layer_type(self) -> &'a str {
        self.0["type"].as_str().unwrap_or_default()
    }

    pub fn get<T: DeserializeOwned>(self, name: &str) -> Result<T> {
        T::deserialize(&self.0[name]).map_err(|error| format!("{name} of {}: {error}", self.0).into())
    }

    pub fn has(self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    /// An enum is written `"Name"` or `{"Name": payload}`; an absent one has an empty name.
    pub fn variant(self, name: &str) -> (&'a str, Settings<'a>) {
        match &self.0[name] {
            Value::Object(map) if map.len() == 1 => {
                let (variant, payload) = map.iter().next().expect("one entry");
                (variant, Settings(payload))
            }
            other => (other.as_str().unwrap_or_default(), Settings(&Value::Null)),
        }
    }

    pub fn value<T: DeserializeOwned>(self) -> Result<T> {
        Ok(T::deserialize(self.0)?)
    }
}

pub fn unknown<T>(what: &str, name: &str) -> Result<T> {
    Err(format!("this release has no {what} `{name}`").into())
}

/// `with!(layer, settings, with_stride("stride")?)` calls the builder if the setting is given.
#[macro_export]
macro_rules! with {
    ($layer:expr, $s:ident $(,)?) => { $layer };
    ($layer:expr, $s:ident, $method:ident($name:literal)? $(, $($rest:tt)*)?) => {{
        let layer = $layer;
        with!(if $s.has($name) { layer.$method($s.get($name)?)? } else { layer }, $s $(, $($rest)*)?)
    }};
    ($layer:expr, $s:ident, $method:ident($name:literal) $(, $($rest:tt)*)?) => {{
        let layer = $layer;
        with!(if $s.has($name) { layer.$method($s.get($name)?) } else { layer }, $s $(, $($rest)*)?)
    }};
}

/// Reads a `LayerNormalizationAxis` or a `UnitNormalizationAxis`.
#[macro_export]
macro_rules! axes {
    ($enum:ident, $s:ident, $name:literal) => {
        match $s.variant($name) {
            ("Custom", axis) => $enum::Custom(axis.value()?),
            ("Multiple", axes) => $enum::Multiple(axes.value()?),
            ("Default" | "", _) => $enum::Default,
            (other, _) => return unknown("axis", other),
        }
    };
}
