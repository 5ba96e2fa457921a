"""A short, seeded round of each fuzz target, so that they run under the sanitizers on every change."""

import pytest

from fuzz.kernels import TARGETS
from tests.backends import needs_native


@needs_native
@pytest.mark.parametrize("name", TARGETS)
def test_the_kernel_equals_its_twin(name):
    TARGETS[name]()
