"""Fuzzing: `python -m fuzz`. A module's `TARGETS` maps names to Hypothesis tests that take no arguments."""

import importlib
import pkgutil
from collections.abc import Callable


def modules() -> list[str]:
    return [each.name for each in pkgutil.iter_modules(__path__) if not each.name.startswith("_")]


def targets(module: str) -> dict[str, Callable[[], None]]:
    """A test takes the Hypothesis settings that hold when its module is imported."""
    found = importlib.import_module(f"{__name__}.{module}").TARGETS
    return {f"{module}.{name}": target for name, target in found.items()}
