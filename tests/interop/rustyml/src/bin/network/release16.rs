//! RustyML 0.16, which writes format 3.

#[path = "common.rs"]
mod common;
#[path = "graphs.rs"]
mod graphs;
#[path = "since15.rs"]
mod since15;
#[path = "since16.rs"]
mod since16;

use rustyml16 as krate;

use since15::add_layer as add_newer_layer;
use since16::activation_with_axis as newer_activation;
pub use since16::{build, Assembly};
