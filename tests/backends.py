"""Run code on the native kernels and on their twins."""

import importlib.util
import os
from unittest import mock

import pytest

HAS_NATIVE = importlib.util.find_spec("textgauge._native") is not None
BACKENDS = ["native", "python"] if HAS_NATIVE else ["python"]

needs_native = pytest.mark.skipif(not HAS_NATIVE, reason="the native kernels are not built")


def using(backend):
    return mock.patch.dict(os.environ, TEXTGAUGE_BACKEND=backend)


def on_each_backend(compute):
    """The results of `compute()`, one per backend."""
    results = []
    for backend in BACKENDS:
        with using(backend):
            results.append(compute())
    return results
