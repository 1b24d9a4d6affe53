//! The types that 0.14 added or changed.

use super::every_release;
use super::rustyml::machine_learning::{IsolationForest, KMeans, LinearRegression};
use super::rustyml::utils::{MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler};
use crate::estimator::Estimator;
use crate::job::Fields;
use crate::Result;

estimator!(
    IsolationForest,
    fit(x),
    [predict, decision_function, score_samples]
);
estimator!(StandardScaler, fit(x), [transform, inverse_transform]);
estimator!(MinMaxScaler, fit(x), [transform, inverse_transform]);
estimator!(MaxAbsScaler, fit(x), [transform, inverse_transform]);
estimator!(RobustScaler, fit(x), [transform, inverse_transform]);
estimator!(Normalizer, fit(x), [transform]);

fn linear_regression(settings: Fields) -> Result<LinearRegression> {
    Ok(
        configured!(LinearRegression::new(settings.get("fit_intercept")?), settings,
        solver => with_solver(?), regularization_type => with_regularization(?)),
    )
}

fn kmeans(settings: Fields) -> Result<KMeans> {
    let model = KMeans::new(
        settings.get("n_clusters")?,
        settings.get("max_iter")?,
        settings.get("tol")?,
    )?;
    Ok(configured!(model, settings, n_init => with_n_init(?), random_state => with_random_state()))
}

fn isolation_forest(settings: Fields) -> Result<IsolationForest> {
    let model = IsolationForest::new(settings.get("n_estimators")?, settings.get("max_samples")?)?;
    Ok(configured!(model, settings,
        max_depth => with_max_depth(?), contamination => with_contamination(?), random_state => with_random_state()))
}

fn standard_scaler(settings: Fields) -> Result<StandardScaler> {
    Ok(
        configured!(StandardScaler::new(), settings, with_mean => with_mean(), with_std => with_std()),
    )
}

fn min_max_scaler(settings: Fields) -> Result<MinMaxScaler> {
    let model = configured!(MinMaxScaler::new(), settings, clip => with_clip());
    Ok(match settings.get("feature_range")? {
        Some((low, high)) => model.with_feature_range(low, high)?,
        None => model,
    })
}

fn robust_scaler(settings: Fields) -> Result<RobustScaler> {
    let model = configured!(RobustScaler::new(), settings,
        with_centering => with_centering(), with_scaling => with_scaling());
    Ok(match settings.get("quantile_range")? {
        Some((low, high)) => model.with_quantile_range(low, high)?,
        None => model,
    })
}

pub fn open(job: Fields) -> Result<Box<dyn Estimator>> {
    let settings = job.child("settings");
    Ok(match job.text("type")? {
        "LinearRegression" => built_or_loaded!(job, LinearRegression, linear_regression(settings)?),
        "KMeans" => built_or_loaded!(job, KMeans, kmeans(settings)?),
        "IsolationForest" => built_or_loaded!(job, IsolationForest, isolation_forest(settings)?),
        "StandardScaler" => built_or_loaded!(job, StandardScaler, standard_scaler(settings)?),
        "MinMaxScaler" => built_or_loaded!(job, MinMaxScaler, min_max_scaler(settings)?),
        "MaxAbsScaler" => built_or_loaded!(job, MaxAbsScaler, MaxAbsScaler::new()),
        "RobustScaler" => built_or_loaded!(job, RobustScaler, robust_scaler(settings)?),
        "Normalizer" => built_or_loaded!(job, Normalizer, Normalizer::new(settings.get("order")?)?),
        _ => every_release::open(job)?,
    })
}
