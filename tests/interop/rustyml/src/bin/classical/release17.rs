//! RustyML 0.17.

use rustyml::machine_learning::{KernelPCA, PCA};
use rustyml17 as rustyml;

#[path = "every_release.rs"]
mod every_release;
#[path = "since14.rs"]
mod since14;

pub use since14::open;
