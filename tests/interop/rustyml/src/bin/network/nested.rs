//! User-defined layers with sublayers, which only format 4 can hold.

use rustyml17::error::Error;
use rustyml17::neural_network::layer_path::{Sublayer, SublayerMut};
use rustyml17::neural_network::layers::{Activation, Dense, ParamCounts};
use rustyml17::neural_network::traits::{LayerBase, UnaryLayer, WeightMut, WeightRef};
use rustyml17::neural_network::{Ctx, Shape, Tensor};

use crate::random::Random;
use crate::settings::Settings;

/// x + inner(dense(x)), where `inner` is another `Residual` until the depth runs out.
pub struct Residual {
    dense: Dense,
    inner: Option<Box<Residual>>,
}

impl Residual {
    pub fn new(units: usize, depth: u64) -> Result<Self, Error> {
        let dense = Dense::new(units, Activation::Tanh)?.with_random_state(depth);
        let inner = if depth > 1 { Some(Box::new(Self::new(units, depth - 1)?)) } else { None };
        Ok(Self { dense, inner })
    }
}

impl LayerBase for Residual {
    fn layer_type(&self) -> &str {
        "Residual"
    }
    fn param_count(&self) -> ParamCounts {
        ParamCounts::none()
    }
    fn weights(&self) -> Vec<WeightRef<'_>> {
        Vec::new()
    }
    fn weights_mut(&mut self) -> Vec<WeightMut<'_>> {
        Vec::new()
    }
    fn sublayers(&self) -> Vec<Sublayer<'_>> {
        let mut all = vec![Sublayer::new("dense", &self.dense)];
        all.extend(self.inner.as_deref().map(|inner| Sublayer::new("inner", inner)));
        all
    }
    fn sublayers_mut(&mut self) -> Vec<SublayerMut<'_>> {
        let mut all = vec![SublayerMut::new("dense", &mut self.dense)];
        all.extend(self.inner.as_deref_mut().map(|inner| SublayerMut::new("inner", inner)));
        all
    }
}

impl UnaryLayer for Residual {
    fn build(&mut self, input: &Shape) -> Result<(), Error> {
        self.dense.build(input)?;
        self.inner.as_mut().map_or(Ok(()), |inner| inner.build(input))
    }
    fn forward(&self, input: &Tensor, ctx: &mut Ctx) -> Result<Tensor, Error> {
        let mut branch = ctx.sublayer("dense", &self.dense, |ctx| self.dense.forward(input, ctx))?;
        if let Some(inner) = &self.inner {
            branch = ctx.sublayer("inner", &**inner, |ctx| inner.forward(&branch, ctx))?;
        }
        Ok(branch + input)
    }
    fn backward(&self, _: &Tensor, _: &mut Ctx) -> Result<Tensor, Error> {
        Err(Error::invalid_input("Residual is for inference only"))
    }
}

/// x + down(relu(up(x))). The ReLU and the sum are this layer's own code, so no file shows them, and the
/// sublayers are listed in the reverse of the order in which they run.
pub struct Block {
    up: Dense,
    down: Dense,
}

impl Block {
    pub fn new(settings: Settings) -> crate::Result<Self> {
        let dense = |name: &str| -> crate::Result<Dense> {
            Ok(Dense::new(Settings(&settings.0["sublayers"][name]).get("units")?, Activation::Linear)?)
        };
        Ok(Self { up: dense("up")?, down: dense("down")? })
    }
}

impl LayerBase for Block {
    fn layer_type(&self) -> &str {
        "Block"
    }
    fn param_count(&self) -> ParamCounts {
        ParamCounts::none()
    }
    fn weights(&self) -> Vec<WeightRef<'_>> {
        Vec::new()
    }
    fn weights_mut(&mut self) -> Vec<WeightMut<'_>> {
        Vec::new()
    }
    fn sublayers(&self) -> Vec<Sublayer<'_>> {
        vec![Sublayer::new("down", &self.down), Sublayer::new("up", &self.up)]
    }
    fn sublayers_mut(&mut self) -> Vec<SublayerMut<'_>> {
        vec![SublayerMut::new("down", &mut self.down), SublayerMut::new("up", &mut self.up)]
    }
}

impl UnaryLayer for Block {
    fn build(&mut self, input: &Shape) -> Result<(), Error> {
        self.up.build(input)?;
        self.down.build(&self.up.compute_output_shape(input)?)?;
        let mut random = Random::new(1);
        for array in self.up.weights_mut().into_iter().chain(self.down.weights_mut()) {
            random.fill(array.name, array.value);
        }
        Ok(())
    }
    fn forward(&self, input: &Tensor, ctx: &mut Ctx) -> Result<Tensor, Error> {
        let wide = ctx.sublayer("up", &self.up, |ctx| self.up.forward(input, ctx))?.mapv(|x| x.max(0.0));
        Ok(ctx.sublayer("down", &self.down, |ctx| self.down.forward(&wide, ctx))? + input)
    }
    fn backward(&self, _: &Tensor, _: &mut Ctx) -> Result<Tensor, Error> {
        Err(Error::invalid_input("Block is for inference only"))
    }
}
