//! Graph models of 0.16 and 0.17. Compiled once for each release.

use ndarray::{concatenate, s, Axis};
use serde_json::{json, Value};

use super::krate::neural_network::graph::{Graph, GraphBuilder};
use super::krate::neural_network::layers::checkpoint::LoadReport;
use super::krate::neural_network::traits::Layer;
use super::krate::neural_network::Shape;
use crate::random::Random;
use crate::settings::{Node, Wiring};
use crate::{Network, Result, Tensor};

/// Builds a layer for its inputs, gives it random weights, and returns the shape of its output.
pub fn prepare(layer: &mut dyn Layer, inputs: &[Shape], random: &mut Random) -> Result<Shape> {
    layer.build_many(inputs)?;
    for array in layer.weights_mut() {
        random.fill(array.name, array.value);
    }
    Ok(layer.compute_output_shape_many(inputs)?)
}

pub fn report_as_json(report: LoadReport) -> Value {
    json!({"applied": report.applied, "missing": report.missing, "unused": report.unused})
}

/// A layer of any type on its way to a `GraphBuilder`, which takes only concrete types.
pub trait Pending {
    fn layer(&mut self) -> &mut dyn Layer;
    fn register(self: Box<Self>, builder: &mut GraphBuilder);
}

impl<L: Layer> Pending for L {
    fn layer(&mut self) -> &mut dyn Layer {
        self
    }
    fn register(self: Box<Self>, builder: &mut GraphBuilder) {
        builder.layer(*self);
    }
}

/// A graph that takes and gives rows as modelkeep does: several tensors lie flattened in one row.
struct GraphOfRows {
    graph: Graph,
    input_shapes: Vec<Vec<usize>>,
}

impl GraphOfRows {
    fn split(&self, rows: &Tensor) -> Result<Vec<Tensor>> {
        let mut first = 0;
        let mut inputs = Vec::new();
        for shape in &self.input_shapes {
            let end = first + shape.iter().product::<usize>();
            let values = rows.slice(s![.., first..end]).iter().copied().collect();
            inputs.push(Tensor::from_shape_vec([&rows.shape()[..1], shape].concat(), values)?);
            first = end;
        }
        Ok(inputs)
    }
}

impl Network for GraphOfRows {
    fn predict(&self, rows: &Tensor) -> Result<Tensor> {
        let mut outputs = match self.input_shapes.len() {
            1 => self.graph.predict(&[rows])?,
            _ => self.graph.predict(&self.split(rows)?.iter().collect::<Vec<_>>())?,
        };
        if outputs.len() == 1 {
            return Ok(outputs.remove(0));
        }
        let count = rows.shape()[0];
        let mut flat = Vec::new();
        for output in &outputs {
            flat.push(output.to_shape((count, output.len() / count))?);
        }
        Ok(concatenate(Axis(1), &flat.iter().map(|output| output.view()).collect::<Vec<_>>())?.into_dyn())
    }
    fn save(&self, path: &str) -> Result<()> {
        Ok(self.graph.save_to_path(path)?)
    }
    fn load(&mut self, path: &str) -> Result<()> {
        Ok(self.graph.load_from_path(path)?)
    }
    fn load_partial(&mut self, path: &str) -> Result<Value> {
        Ok(report_as_json(self.graph.load_partial_from_path(path)?))
    }
}

pub fn build(mut layers: Vec<Box<dyn Pending>>, wiring: Wiring, mut random: Random) -> Result<Box<dyn Network>> {
    let batch_of = |sample: &[usize]| Shape::known(&[&[2], sample].concat());
    let mut shapes: Vec<Shape> = Vec::new();
    for node in &wiring.nodes {
        shapes.push(match node {
            Node::Input { input_shape } => batch_of(input_shape),
            Node::Call { layer, inputs } => {
                let inputs: Vec<Shape> = inputs.iter().map(|&input| shapes[input].clone()).collect();
                prepare(layers[*layer].layer(), &inputs, &mut random)?
            }
        });
    }
    let mut builder = GraphBuilder::new();
    for layer in layers {
        layer.register(&mut builder);
    }
    for node in &wiring.nodes {
        match node {
            Node::Input { input_shape } => builder.input(batch_of(input_shape)),
            Node::Call { layer, inputs } => builder.apply(*layer, inputs),
        };
    }
    Ok(Box::new(GraphOfRows { graph: builder.build(&wiring.outputs)?, input_shapes: wiring.input_shapes() }))
}
