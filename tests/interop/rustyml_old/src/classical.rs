//! Macros that fit, save and run the classical models of any release.
//!
//! Models are built by serde, which spares a constructor for each release.

/// `model!(job, Type, fit(x, y), method, other(extra))` does a whole job. The extra is a second argument.
macro_rules! model {
    ($job:ident, $type:ty, fit(x $(, $y:ident)?) $(, $method:ident $(($extra:expr))?)*) => {{
        let mut model: $type = $job.get("settings")?;
        let mut result = serde_json::json!({});
        if $job.has("x") {
            let x = matrix!($job, "x");
            $(let $y = Array1::from_vec($job.get(stringify!($y))?);)?
            if let Err(error) = model.fit(lend!(x) $(, lend!($y))?) {
                result["failed_fit"] = error.to_string().into();
            }
        }
        model.save_to_path($job.text("path")?)?;
        if $job.has("rows") && result["failed_fit"].is_null() {
            let _rows = matrix!($job, "rows");
            result["answers"] = serde_json::json!({});
            $(result["answers"][stringify!($method).trim_end_matches("_from_view")] = answer!(model, _rows, $method $(, $extra)?);)*
        }
        Ok(result)
    }};
}

macro_rules! matrix {
    ($job:ident, $name:literal) => {{
        let (shape, values) = $job.matrix($name)?;
        Array2::from_shape_vec(shape, values)?
    }};
}

/// A method's result as a flat list, or null if RustyML refuses.
macro_rules! answer {
    ($model:ident, $rows:ident, inverse_transform) => {{
        let transformed = $model.transform(lend!($rows))?;
        flat!($model.inverse_transform(lend!(transformed)))
    }};
    ($model:ident, $rows:ident, predict_from_view) => {
        flat!($model.predict($rows.view()))
    };
    ($model:ident, $rows:ident, $method:ident, $extra:expr) => {
        flat!($model.$method(lend!($rows), $extra))
    };
    ($model:ident, $rows:ident, $method:ident) => {
        flat!($model.$method(lend!($rows)))
    };
}

macro_rules! flat {
    ($result:expr) => {
        serde_json::json!($result.ok().map(|array| array.iter().cloned().collect::<Vec<_>>()))
    };
}

/// The types whose methods are the same in every release.
macro_rules! any_release {
    ($job:ident) => {
        match $job.text("type")? {
            "LinearRegression" => model!($job, LinearRegression, fit(x, y), predict),
            "LogisticRegression" => model!($job, LogisticRegression, fit(x, y), predict),
            "LinearSVC" => model!($job, LinearSVC, fit(x, y), predict, decision_function),
            "SVC" => model!($job, SVC, fit(x, y), predict, decision_function),
            "KNN:i32" => model!($job, KNN<i32>, fit(x, y), predict),
            "KNN:String" => model!($job, KNN<String>, fit(x, y), predict),
            "DecisionTree" => model!($job, DecisionTree, fit(x, y), predict, predict_proba),
            "IsolationForest" => model!($job, IsolationForest, fit(x), predict),
            "KMeans" => model!($job, KMeans, fit(x), predict),
            "PCA" => model!($job, PCA, fit(x), transform, inverse_transform),
            "KernelPCA" => model!($job, KernelPCA, fit(x), transform),
            other => crate::job::unknown(other),
        }
    };
}

/// The types of 0.8 to 0.11. LDA's `transform` takes a number of components before 0.11.
macro_rules! before_release_12 {
    ($job:ident $(, $components:expr)?) => {
        match $job.text("type")? {
            "LDA" => model!($job, LDA, fit(x, y), predict, transform$(($components))?),
            "MeanShift" => model!($job, MeanShift, fit(x), predict_from_view),
            "DBSCAN" => model!($job, DBSCAN, fit(x)),
            "TSNE" => {
                $job.get::<TSNE>("settings")?.save_to_path($job.text("path")?)?;
                Ok(serde_json::json!({}))
            }
            _ => any_release!($job),
        }
    };
}
