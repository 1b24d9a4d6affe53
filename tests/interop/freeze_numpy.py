"""Freezes files of numpy.save and numpy.savez: freeze_numpy.py tests/fixtures/numpy

The tests compare with numpy.load. It runs on any release of NumPy, and so also on Python 2.
"""

import os
import sys

import numpy as np


def main(root):
    folder = os.path.join(root, ".".join(np.__version__.split(".")[:2]))
    os.makedirs(folder)
    os.chdir(folder)
    matrix = np.arange(6.0).reshape(2, 3)
    word = b"gr\xc3\xb6\xc3\x9fe".decode("utf-8")
    arrays = {
        "matrix": matrix,
        "fortran": np.asfortranarray(np.arange(24, dtype=">i2").reshape(2, 3, 4)),
        "flags": np.array([True, False]),
        "complex": np.array([1 + 2j], ">c16"),
        "days": np.array(["2024-02-29"], "M8[D]"),
        "bytes": np.array([b"ab", b""]),
        "text": np.array([[word, "a"]]),
        "objects": np.array([word, "a"], object),
        "scalar": np.float32(1.5),
        "empty": np.zeros((0, 3), "u1"),
    }
    np.save("matrix.npy", matrix)
    np.save("objects.npy", arrays["objects"])
    np.savez("stored.npz", **arrays)
    np.savez_compressed("compressed.npz", **arrays)


if __name__ == "__main__":
    main(sys.argv[1])
