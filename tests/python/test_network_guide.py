"""The formulas and the PyTorch recipes of docs/networks.md.

PyTorch's side is computed with NumPy, from the formulas in its documentation.
"""

import modelkeep
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FEATURES, UNITS = 3, 4


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def last_state(kind, sequences, kernel, recurrent_kernel, bias):
    network = modelkeep.Sequential(sequences.shape[1:]).add(kind, activation="Tanh")
    network.set_weights(0, {"kernel": kernel, "recurrent_kernel": recurrent_kernel, "bias": bias[np.newaxis]})
    return network.predict(sequences)


def test_a_pytorch_cnn_needs_its_channels_moved_back_before_flatten():
    images, conv, fc = normal(200, 3, 8, 8), normal(4, 3, 3, 3), normal(10, 64)
    windows = sliding_window_view(np.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    features = np.einsum("nchwij,fcij->nfhw", windows[:, :, ::2, ::2], conv).clip(0)
    expected = features.reshape(200, -1) @ fc.T

    def predict(order_of_flatten):
        network = modelkeep.Sequential([3, 8, 8]).add("Permute", dims=[2, 3, 1])
        network.add("ZeroPadding2D", padding=1).add("Conv2D", strides=2, activation="ReLU", use_bias=False)
        network.add("Permute", dims=order_of_flatten).add("Flatten")
        network.add("Dense", activation="Linear", use_bias=False)
        network.set_weights({"2.kernel": conv.transpose(2, 3, 1, 0), "5.kernel": fc.T})
        return network.predict(images)

    np.testing.assert_allclose(predict([3, 1, 2]), expected, atol=1e-10)
    assert np.mean(predict([1, 2, 3]).argmax(1) != expected.argmax(1)) > 0.5


def test_a_pytorch_lstm_has_the_same_gates():
    sequences, weight_ih, weight_hh = (
        normal(2, 5, FEATURES),
        normal(4 * UNITS, FEATURES),
        normal(4 * UNITS, UNITS),
    )
    bias_ih, bias_hh = normal(2, 4 * UNITS)
    h = c = np.zeros((2, UNITS))
    for x in sequences.swapaxes(0, 1):
        i, f, g, o = np.split(x @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh, 4, axis=1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
    np.testing.assert_allclose(last_state("LSTM", sequences, weight_ih.T, weight_hh.T, bias_ih + bias_hh), h)


def test_a_gru_resets_its_state_before_the_product():
    sequences, bias = normal(2, 5, FEATURES), normal(3 * UNITS)
    kernel, recurrent = normal(FEATURES, 3 * UNITS), normal(UNITS, 3 * UNITS)
    h = np.zeros((2, UNITS))
    for x in sequences.swapaxes(0, 1):
        z, r, _ = np.split(sigmoid(x @ kernel + h @ recurrent + bias), 3, axis=1)
        n = np.tanh(x @ kernel + (r * h) @ recurrent + bias)[:, 2 * UNITS :]
        h = z * h + (1 - z) * n
    np.testing.assert_allclose(last_state("GRU", sequences, kernel, recurrent, bias), h)
