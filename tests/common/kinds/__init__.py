"""Data for the tests that run over every registered metric. Each module here may define:

EXAMPLES  {name of an input kind: a strategy for one (prediction, reference)}
SPECS     {metric name: the spec to test it with}, where the bare name will not do
SLOW      the names of metrics that get only a few draws
"""

import importlib
import pkgutil

EXAMPLES, SPECS, SLOW = {}, {}, set()
for _found in pkgutil.iter_modules(__path__):
    _module = importlib.import_module(f"{__name__}.{_found.name}")
    EXAMPLES |= getattr(_module, "EXAMPLES", {})
    SPECS |= getattr(_module, "SPECS", {})
    SLOW |= getattr(_module, "SLOW", set())
