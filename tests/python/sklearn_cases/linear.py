"""The linear models beyond least squares, projections, Gaussians, outlier detectors and the baselines."""

import numpy as np
from sklearn import cluster, cross_decomposition, decomposition, linear_model, mixture, neighbors, svm, tree
from sklearn.covariance import EllipticEnvelope
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

from sklearn_cases import ANSWERS_ALL_ZEROS

SGD_LOSSES = ["hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron", "squared_error", "huber"]
COVARIANCES = ["full", "tied", "diag", "spherical"]
FIXED = {"optimizer": None, "alpha": 0.1}


def unscaled(rows):
    """Rows on which SGD's scores are so low that every class's probability is often 0."""
    return rows * 100


def far_from_zero(rows):
    return rows + 1e4


def wide(rows):
    """More columns than a band of a Gaussian's matrices has, and no multiple of that."""
    return np.hstack([rows, np.sin(rows), np.cos(rows[:, :3])])


CASES = [
    *[(linear_model.SGDClassifier(loss), "two text") for loss in SGD_LOSSES],
    (linear_model.SGDClassifier("log_loss", average=True, fit_intercept=False), "three"),
    (linear_model.SGDClassifier("log_loss"), "three" if ANSWERS_ALL_ZEROS else "", unscaled),
    (linear_model.SGDClassifier("modified_huber"), "three", unscaled),
    (linear_model.SGDRegressor(), "real"),
    (linear_model.SGDRegressor("epsilon_insensitive", average=True), "real"),
    (linear_model.SGDOneClassSVM(), "none"),
    (linear_model.Perceptron(), "two text"),
    (linear_model.PassiveAggressiveClassifier(), "two text"),
    (linear_model.PassiveAggressiveRegressor(), "real"),
    (linear_model.PoissonRegressor(), "positive"),
    (linear_model.GammaRegressor(fit_intercept=False), "positive"),
    (linear_model.TweedieRegressor(), "real"),
    (linear_model.TweedieRegressor(power=1.5), "positive"),
    (linear_model.TweedieRegressor(link="log"), "positive"),
    (linear_model.HuberRegressor(), "real"),
    (linear_model.QuantileRegressor(alpha=0.01), "real"),
    (linear_model.BayesianRidge(), "real"),
    (linear_model.ARDRegression(), "real"),
    (linear_model.TheilSenRegressor(max_subpopulation=20), "real"),
    (linear_model.LassoLarsIC(), "real"),
    (linear_model.RidgeClassifier(), "multilabel"),
    (linear_model.RANSACRegressor(), "real reals"),
    (linear_model.RANSACRegressor(make_pipeline(StandardScaler(), svm.SVR()), min_samples=20), "real"),
    (cross_decomposition.PLSRegression(), "real column reals"),
    (cross_decomposition.PLSRegression(scale=False), "real", far_from_zero),
    (cross_decomposition.PLSCanonical(), "reals"),
    (cross_decomposition.CCA(), "reals"),
    (cross_decomposition.PLSSVD(), "reals"),
    (make_pipeline(decomposition.FastICA(2), tree.DecisionTreeRegressor()), "reals"),
    (decomposition.IncrementalPCA(2, whiten=True), "none"),
    (decomposition.FactorAnalysis(2, rotation="varimax"), "none"),
    (decomposition.FastICA(3), "none"),
    (decomposition.FastICA(whiten=False), "none"),
    (decomposition.SparsePCA(2, max_iter=3), "none"),
    (decomposition.MiniBatchSparsePCA(2, max_iter=2), "none"),
    (GaussianRandomProjection(3, compute_inverse_components=True), "none"),
    (SparseRandomProjection(3), "none"),
    (neighbors.NeighborhoodComponentsAnalysis(2, max_iter=2), "text"),
    (cluster.FeatureAgglomeration(), "none"),
    (cluster.FeatureAgglomeration(pooling_func=np.sum), "none"),
    (QuadraticDiscriminantAnalysis(), "two text"),
    (QuadraticDiscriminantAnalysis(reg_param=0.3, priors=[0.1, 0.2, 0.7]), "three", far_from_zero),
    *[(mixture.GaussianMixture(3, covariance_type=sort), "none") for sort in COVARIANCES],
    *[
        (mixture.BayesianGaussianMixture(n_components=2, covariance_type=sort), "none")
        for sort in COVARIANCES
    ],
    (mixture.GaussianMixture(), "none"),
    (mixture.GaussianMixture(3, reg_covar=0.01), "none", wide),
    (QuadraticDiscriminantAnalysis(reg_param=0.1), "two", wide),
    (neighbors.NearestCentroid(), "two text"),
    (neighbors.NearestCentroid(priors="empirical", shrink_threshold=0.2), "three"),
    (neighbors.NearestCentroid("manhattan"), "three"),
    (EllipticEnvelope(), "none"),
    (svm.OneClassSVM(), "none"),
    (svm.OneClassSVM(kernel="poly", nu=0.2), "none"),
    (neighbors.LocalOutlierFactor(novelty=True), "none"),
    (neighbors.LocalOutlierFactor(3, novelty=True, contamination=0.2, p=1), "none"),
    (KernelRidge(), "real column reals"),
    (KernelRidge(kernel="rbf"), "real"),
    (KernelRidge(kernel="polynomial", degree=2, gamma=0.1), "real"),
    (GaussianProcessRegressor(**FIXED), "real column reals"),
    (GaussianProcessRegressor(3 * RBF([1, 2, 3, 4]) + WhiteKernel() + 2, normalize_y=True, **FIXED), "reals"),
    (GaussianProcessRegressor(ConstantKernel(2) * (DotProduct(3) + 1), **FIXED), "real"),
    (cluster.AffinityPropagation(), "none"),
    (cluster.Birch(threshold=1), "none"),
    (cluster.Birch(threshold=2, n_clusters=None), "none"),
    (cluster.BisectingKMeans(5), "none"),
    (cluster.BisectingKMeans(1), "none"),
    (DummyRegressor(), "real column reals"),
    (DummyRegressor(strategy="constant", constant=3), "real"),
    (DummyClassifier(), "two text several"),
    (DummyClassifier(strategy="most_frequent"), "three"),
    (DummyClassifier(strategy="constant", constant="kiwi"), "text"),
]

NUMBER_STEPS = [decomposition.FactorAnalysis(1), GaussianRandomProjection(2), decomposition.IncrementalPCA(1)]
LAST_STEPS = [
    linear_model.SGDClassifier("modified_huber"),
    linear_model.SGDOneClassSVM(),
    linear_model.PoissonRegressor(),
    linear_model.RANSACRegressor(linear_model.Ridge(), min_samples=20, residual_threshold=2),
    cross_decomposition.PLSRegression(1),
    QuadraticDiscriminantAnalysis(reg_param=0.2),
    mixture.GaussianMixture(2, covariance_type="diag", reg_covar=0.01),
    svm.OneClassSVM(),
    neighbors.LocalOutlierFactor(4, novelty=True),
    neighbors.NearestCentroid(),
    KernelRidge(kernel="rbf"),
    cluster.BisectingKMeans(3),
    DummyClassifier(),
]
EXACT = ["DummyClassifier"]
