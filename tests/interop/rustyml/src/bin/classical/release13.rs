//! RustyML 0.13, which has no scalers.

use rustyml::machine_learning::{IsolationForest, KMeans, LinearRegression};
use rustyml::utils::{KernelPCA, PCA};
use rustyml13 as rustyml;

use crate::estimator::Estimator;
use crate::job::Fields;
use crate::Result;

#[path = "every_release.rs"]
mod every_release;

// This release's predict gives anomaly scores, not labels.
estimator!(IsolationForest, fit(x), [predict]);

fn linear_regression(settings: Fields) -> Result<LinearRegression> {
    let model = LinearRegression::new(
        settings.get("fit_intercept")?,
        settings.get("learning_rate")?,
        settings.get("max_iter")?,
        settings.get("tol")?,
    )?;
    Ok(
        configured!(model, settings, solver => with_solver(), regularization_type => with_regularization(?)),
    )
}

fn kmeans(settings: Fields) -> Result<KMeans> {
    let model = KMeans::new(
        settings.get("n_clusters")?,
        settings.get("max_iter")?,
        settings.get("tol")?,
    )?;
    Ok(configured!(model, settings, random_state => with_random_state()))
}

fn isolation_forest(settings: Fields) -> Result<IsolationForest> {
    let model = IsolationForest::new(settings.get("n_estimators")?, settings.get("max_samples")?)?;
    Ok(
        configured!(model, settings, max_depth => with_max_depth(?), random_state => with_random_state()),
    )
}

pub fn open(job: Fields) -> Result<Box<dyn Estimator>> {
    let settings = job.child("settings");
    Ok(match job.text("type")? {
        "LinearRegression" => built_or_loaded!(job, LinearRegression, linear_regression(settings)?),
        "KMeans" => built_or_loaded!(job, KMeans, kmeans(settings)?),
        "IsolationForest" => built_or_loaded!(job, IsolationForest, isolation_forest(settings)?),
        _ => every_release::open(job)?,
    })
}
