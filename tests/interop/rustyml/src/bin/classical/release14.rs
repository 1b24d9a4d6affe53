//! RustyML 0.14, which is also driven with each further kind of KNN label.

use rustyml::machine_learning::{KernelPCA, PCA};
use rustyml14 as rustyml;

use crate::estimator::Estimator;
use crate::job::Fields;
use crate::Result;
use every_release::knn;

#[path = "every_release.rs"]
mod every_release;
#[path = "since14.rs"]
mod since14;

pub fn open(job: Fields) -> Result<Box<dyn Estimator>> {
    match job.text("type")? {
        "KNN:bool" => knn::<bool>(job),
        "KNN:Option<u8>" => knn::<Option<u8>>(job),
        "KNN:Option<i64>" => knn::<Option<i64>>(job),
        "KNN:char" => knn::<char>(job),
        "KNN:u8" => knn::<u8>(job),
        "KNN:i8" => knn::<i8>(job),
        "KNN:usize" => knn::<usize>(job),
        "KNN:i64" => knn::<i64>(job),
        _ => since14::open(job),
    }
}
