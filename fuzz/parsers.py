"""The parsers written here. What is well formed reads back as it was; the rest is read or refused, promptly."""

from fuzz import _files, _replies, _specs, _suites

TARGETS = {
    name: target
    for module in (_specs, _files, _replies, _suites)
    for name, target in vars(module).items()
    if getattr(target, "is_hypothesis_test", False)
}
