//! Typed access to an architecture file.

use serde::de::DeserializeOwned;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;

pub struct Architecture(pub Value);

impl Architecture {
    pub fn layers(&self) -> impl Iterator<Item = Settings<'_>> {
        self.0["layers"].as_array().into_iter().flatten().map(Settings)
    }

    /// The shape of `batch` rows. With several inputs, a row holds them flattened, one after another.
    pub fn batch_shape(&self, batch: usize) -> Result<Vec<usize>> {
        let mut shape: Vec<usize> = match self.wiring()?.map(|wiring| wiring.input_shapes()) {
            None => Settings(&self.0).get("input_shape")?,
            Some(shapes) if shapes.len() == 1 => shapes[0].clone(),
            Some(shapes) => vec![shapes.iter().map(|shape| shape.iter().product::<usize>()).sum()],
        };
        shape.insert(0, batch);
        Ok(shape)
    }

    /// None for a sequential model. The first graph fixtures have `wiring` in place of `nodes`: the values
    /// that feed each layer, where 0 is the model's input and i + 1 the output of layer i.
    pub fn wiring(&self) -> Result<Option<Wiring>> {
        let settings = Settings(&self.0);
        if settings.has("nodes") {
            return Ok(Some(settings.value()?));
        }
        let Some(feeds) = settings.get::<Option<Vec<Vec<usize>>>>("wiring")? else {
            return Ok(None);
        };
        let outputs = vec![feeds.len()];
        let mut nodes = vec![Node::Input { input_shape: settings.get("input_shape")? }];
        nodes.extend(feeds.into_iter().enumerate().map(|(layer, inputs)| Node::Call { layer, inputs }));
        Ok(Some(Wiring { nodes, outputs }))
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Node {
    Input { input_shape: Vec<usize> },
    Call { layer: usize, inputs: Vec<usize> },
}

#[derive(Deserialize)]
pub struct Wiring {
    pub nodes: Vec<Node>,
    pub outputs: Vec<usize>,
}

impl Wiring {
    pub fn input_shapes(&self) -> Vec<Vec<usize>> {
        let shape_of = |node: &Node| match node {
            Node::Input { input_shape } => Some(input_shape.clone()),
            Node::Call { .. } => None,
        };
        self.nodes.iter().filter_map(shape_of).collect()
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
