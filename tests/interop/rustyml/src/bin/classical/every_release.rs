//! The types that every release builds and runs through the same calls.

use std::hash::Hash;

use ndarray::{Array1, Array2};
use serde::{de::DeserializeOwned, Serialize};

use super::rustyml::machine_learning::{
    DecisionTree, KMeans, LinearRegression, LinearSVC, LogisticRegression, MeanShift, DBSCAN, KNN,
    LDA, SVC,
};
use super::{KernelPCA, PCA};
use crate::estimator::{Answer, Estimator};
use crate::job::Fields;
use crate::Result;

estimator!(
    LinearRegression,
    fit(x, y),
    [predict],
    fn score(&self, rows: &Array2<f64>, targets: &Array1<f64>) -> Result<f64> {
        Ok(LinearRegression::score(self, rows, targets)?)
    }
);
estimator!(LogisticRegression, fit(x, y), [predict, predict_proba]);
estimator!(LinearSVC, fit(x, y), [predict, decision_function]);
estimator!(SVC, fit(x, y), [predict, decision_function]);
estimator!(
    LDA,
    fit(x, y),
    [predict, predict_proba, decision_function, transform]
);
estimator!(KMeans, fit(x), [predict]);
estimator!(DBSCAN, fit(x), [predict]);
estimator!(MeanShift, fit(x), [predict]);
estimator!(PCA, fit(x), [transform, inverse_transform]);
estimator!(KernelPCA, fit(x), [transform]);

impl Estimator for DecisionTree {
    fn fit(&mut self, x: &Array2<f64>, job: Fields) -> Result<()> {
        DecisionTree::fit(self, x, &job.vector("y")?)?;
        Ok(())
    }

    fn save(&self, path: &str) -> Result<()> {
        Ok(self.save_to_path(path)?)
    }

    fn methods(&self) -> &'static [&'static str] {
        if self.get_is_classifier() {
            &["predict", "predict_proba"]
        } else {
            &["predict"]
        }
    }

    fn call(&self, method: &str, rows: &Array2<f64>) -> Result<Box<dyn Answer>> {
        match method {
            "predict" => Ok(Box::new(self.predict(rows)?)),
            "predict_proba" => Ok(Box::new(self.predict_proba(rows)?)),
            _ => Err(format!("this type has no {method}").into()),
        }
    }
}

pub trait Label: Clone + Hash + Eq + Send + Sync + Serialize + DeserializeOwned + 'static {}
impl<T: Clone + Hash + Eq + Send + Sync + Serialize + DeserializeOwned + 'static> Label for T {}

impl<T: Label> Estimator for KNN<T> {
    fn fit(&mut self, x: &Array2<f64>, job: Fields) -> Result<()> {
        KNN::fit(self, x, &job.vector::<T>("y")?)?;
        Ok(())
    }

    fn save(&self, path: &str) -> Result<()> {
        Ok(self.save_to_path(path)?)
    }

    fn methods(&self) -> &'static [&'static str] {
        &["predict"]
    }

    fn call(&self, method: &str, rows: &Array2<f64>) -> Result<Box<dyn Answer>> {
        match method {
            "predict" => Ok(Box::new(self.predict(rows)?)),
            "predict_parallel" => Ok(Box::new(self.predict_parallel(rows)?)),
            _ => Err(format!("this type has no {method}").into()),
        }
    }
}

pub fn knn<T: Label>(job: Fields) -> Result<Box<dyn Estimator>> {
    let settings = job.child("settings");
    Ok(built_or_loaded!(
        job,
        KNN<T>,
        configured!(KNN::new(settings.get("k")?)?, settings,
            weighting_strategy => with_weighting_strategy(), metric => with_metric(?))
    ))
}

fn decision_tree(settings: Fields) -> Result<DecisionTree> {
    let tree = DecisionTree::new(settings.get("algorithm")?, settings.get("is_classifier")?)?;
    let mut tree = configured!(tree, settings,
        max_depth => with_max_depth(), min_samples_split => with_min_samples_split(?),
        min_samples_leaf => with_min_samples_leaf(?), min_impurity_decrease => with_min_impurity_decrease(?),
        random_state => with_random_state());
    if settings.has("categorical_features") {
        tree.set_categorical_features(settings.get("categorical_features")?);
    }
    Ok(tree)
}

fn logistic_regression(settings: Fields) -> Result<LogisticRegression> {
    let model = LogisticRegression::new(
        settings.get("fit_intercept")?,
        settings.get("learning_rate")?,
        settings.get("max_iter")?,
        settings.get("tol")?,
    )?;
    Ok(configured!(model, settings, regularization_type => with_regularization(?)))
}

fn linear_svc(settings: Fields) -> Result<LinearSVC> {
    let model = LinearSVC::new(
        settings.get("max_iter")?,
        settings.get("learning_rate")?,
        settings.get("penalty")?,
        settings.get("fit_intercept")?,
        settings.get("tol")?,
    )?;
    Ok(configured!(model, settings,
        loss => with_loss(), learning_rate_decay => with_learning_rate_decay(?), random_state => with_random_state()))
}

fn svc(settings: Fields) -> Result<SVC> {
    let model = SVC::new(
        settings.get("kernel")?,
        settings.get("regularization_param")?,
        settings.get("tol")?,
        settings.get("max_iter")?,
    )?;
    Ok(configured!(model, settings, random_state => with_random_state()))
}

fn lda(settings: Fields) -> Result<LDA> {
    let model = match settings.get("n_components")? {
        Some(count) => LDA::new(count)?,
        None => LDA::default(),
    };
    Ok(configured!(model, settings, solver => with_solver(), shrinkage => with_shrinkage(?)))
}

fn dbscan(settings: Fields) -> Result<DBSCAN> {
    let model = DBSCAN::new(settings.get("eps")?, settings.get("min_samples")?)?;
    Ok(configured!(model, settings, metric => with_metric(?)))
}

fn mean_shift(settings: Fields) -> Result<MeanShift> {
    Ok(
        configured!(MeanShift::new(settings.get("bandwidth")?)?, settings,
        max_iter => with_max_iter(?), tol => with_tolerance(?),
        bin_seeding => with_bin_seeding(), cluster_all => with_cluster_all()),
    )
}

fn pca(settings: Fields) -> Result<PCA> {
    Ok(
        configured!(PCA::new(settings.get("n_components")?)?, settings, svd_solver => with_svd_solver()),
    )
}

fn kernel_pca(settings: Fields) -> Result<KernelPCA> {
    let model = KernelPCA::new(settings.get("kernel")?, settings.get("n_components")?)?;
    Ok(configured!(model, settings, eigen_solver => with_eigen_solver()))
}

pub fn open(job: Fields) -> Result<Box<dyn Estimator>> {
    let settings = job.child("settings");
    Ok(match job.text("type")? {
        "LogisticRegression" => {
            built_or_loaded!(job, LogisticRegression, logistic_regression(settings)?)
        }
        "LinearSVC" => built_or_loaded!(job, LinearSVC, linear_svc(settings)?),
        "SVC" => built_or_loaded!(job, SVC, svc(settings)?),
        "LDA" => built_or_loaded!(job, LDA, lda(settings)?),
        "DecisionTree" => built_or_loaded!(job, DecisionTree, decision_tree(settings)?),
        "DBSCAN" => built_or_loaded!(job, DBSCAN, dbscan(settings)?),
        "MeanShift" => built_or_loaded!(job, MeanShift, mean_shift(settings)?),
        "PCA" => built_or_loaded!(job, PCA, pca(settings)?),
        "KernelPCA" => built_or_loaded!(job, KernelPCA, kernel_pca(settings)?),
        "KNN:i32" => knn::<i32>(job)?,
        "KNN:String" => knn::<String>(job)?,
        other => return Err(format!("this release is not driven with {other}").into()),
    })
}
