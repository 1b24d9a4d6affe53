"""Multi-layer perceptrons."""

from modelkeep._importers._part import Converter, Estimator, Fields, Part, choose, class_fields

_ACTIVATIONS = {
    "identity": "Linear",
    "logistic": "Sigmoid",
    "tanh": "Tanh",
    "relu": "ReLU",
    "softmax": "Softmax",
    "exp": "Exponential",
}


def _network(estimator: Estimator) -> Fields:
    hidden, last = (choose(estimator, option, _ACTIVATIONS) for option in ("activation", "out_activation_"))
    layers = [
        {"type": "Dense", "activation": hidden, "weights": {"kernel": kernel, "bias": bias.reshape(1, -1)}}
        for kernel, bias in zip(estimator.coefs_, estimator.intercepts_, strict=True)
    ]
    layers[-1]["activation"] = last
    return {"input_shape": [estimator.n_features_in_], "requires_finite": True, "layers": layers}


def _classifier(estimator: Estimator) -> Part:
    multilabel = estimator._label_binarizer.y_type_.startswith("multilabel")
    return Part(
        "network", _network(estimator) | ({"multilabel": True} if multilabel else class_fields(estimator))
    )


def _regressor(estimator: Estimator) -> Part:
    fields = _network(estimator)
    if estimator.n_outputs_ == 1:
        fields["layers"].append({"type": "Reshape", "target_shape": []})
    return Part("network", fields)


CONVERTERS: dict[str, Converter] = {"MLPClassifier": _classifier, "MLPRegressor": _regressor}
