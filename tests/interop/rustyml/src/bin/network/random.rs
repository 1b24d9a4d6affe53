//! Seeded weights that are the same in every release, so that their files can be compared.

use ndarray::{ArrayViewMut, Dimension};

pub struct Random {
    state: u64,
    fills: bool,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { state: seed.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15), fills: true }
    }

    /// Leaves weights as their constructors made them, like those of a model that is about to load a file.
    pub fn keeping_weights() -> Self {
        Self { fills: false, ..Self::new(0) }
    }

    pub fn uniform(&mut self, low: f32, high: f32) -> f32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        low + (high - low) * ((self.state >> 40) as f32 / (1 << 24) as f32)
    }

    /// Variances are positive, and large kernels get small values so that nothing saturates.
    pub fn fill<D: Dimension>(&mut self, name: &str, mut array: ArrayViewMut<f32, D>) {
        if !self.fills {
            return;
        }
        let fan_in = array.len() / array.shape().last().unwrap_or(&1);
        let limit = (2.0 / (fan_in as f32).sqrt()).min(1.0);
        let is_variance = name == "running_var" || name == "moving_variance";
        let (low, high) = if is_variance { (0.25, 2.0) } else { (-limit, limit) };
        array.iter_mut().for_each(|value| *value = self.uniform(low, high));
    }
}
