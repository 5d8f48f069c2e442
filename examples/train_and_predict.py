#!/usr/bin/env python3
"""Trains a sweep on NumPy arrays and predicts with its winner, through the C API and ctypes.

usage: train_and_predict.py [PATH_OF_libcovey_c.so]
"""

import ctypes
import sys
import weakref
from ctypes import POINTER, byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

SPEC = """
model.name = "sequential"
model.layers = ["dense(32)", "relu", "dense"]
optimizer.lr = { log_uniform = [3e-3, 1e-1] }
train.steps = 400
sweep.trials = 8
"""


class Handle:
    """One of covey's objects, which is released with this one."""

    def __init__(self, library: ctypes.CDLL, kind: str) -> None:
        self._as_parameter_ = c_void_p()
        weakref.finalize(self, getattr(library, f"covey_{kind}_free"), self._as_parameter_)


class Covey:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.covey_last_error.restype = c_char_p
        self.library.covey_values_data.restype = POINTER(c_float)
        self.library.covey_values_count.restype = c_size_t

    def make(self, kind: str, function: str, *arguments: object) -> Handle:
        """Calls a function whose last argument receives a new object of that kind."""
        result = Handle(self.library, kind)
        status: int = getattr(self.library, function)(*arguments, byref(result._as_parameter_))
        if status != 0:
            raise RuntimeError(self.library.covey_last_error().decode(errors="replace"))
        return result

    def dataset(self, inputs: Floats, targets: Floats | None = None) -> Handle:
        x = np.ascontiguousarray(inputs, np.float32)
        y = None if targets is None else np.ascontiguousarray(targets, np.float32)
        if y is not None and len(y) != len(x):
            raise ValueError(f"there are {len(y)} rows of targets for {len(x)} of inputs")
        return self.make(
            "dataset",
            "covey_dataset_from_arrays",
            x.ctypes,
            (c_int64 * x.ndim)(*x.shape),
            c_size_t(x.ndim),
            None if y is None else y.ctypes,
            c_size_t(0 if y is None else y[0].size),
        )

    def train(self, toml: str, inputs: Floats, targets: Floats) -> Handle:
        spec = self.make("spec", "covey_spec_parse", toml.encode())
        data = self.dataset(inputs, targets)
        return self.make("predictor", "covey_train", spec, data, None, None, None, None)

    def predict(self, predictor: Handle, inputs: Floats) -> Floats:
        """The raw outputs, as [rows, outputs]."""
        values = self.make("values", "covey_predict", predictor, self.dataset(inputs), None)
        count = self.library.covey_values_count(values)
        view = np.ctypeslib.as_array(self.library.covey_values_data(values), (count,))
        return np.array(view, np.float32).reshape(len(inputs), -1)


def truth(x: Floats) -> Floats:
    """Two targets for each row."""
    return np.stack([x[:, 0] * x[:, 1], np.sin(2 * x[:, 2])], axis=1)


def main() -> None:
    covey = Covey(sys.argv[1] if len(sys.argv) > 1 else "libcovey_c.so.0")
    x, new_x = np.random.default_rng(1).uniform(-1, 1, (2, 500, 3))
    predictor = covey.train(SPEC, x, truth(x))
    errors = covey.predict(predictor, new_x) - truth(new_x)
    print(f"On new rows, the share of the variance left is {errors.var() / truth(new_x).var():.4f}")


if __name__ == "__main__":
    main()
