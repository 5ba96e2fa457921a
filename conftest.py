"""Settings for the tests and the doctests."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.shared import NO_DATA
from textgauge.core import registry

# Its examples are the docstrings', which run in their own modules.
collect_ignore = ["docs/reference/api.md"]

# Seeded, so a run repeats. HYPOTHESIS_PROFILE=thorough searches afresh and for longer.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=60, **_COMMON)
settings.register_profile("brief", derandomize=True, max_examples=10, **_COMMON)  # under the sanitizers
settings.register_profile("thorough", derandomize=False, max_examples=2000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def _no_ready_metrics():
    """A spec gives the same metric again, with the words that it remembers from an earlier test."""
    registry._READY.clear()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips for anything but the public data")


def _fail_if_skipped(report, config):
    # The public data is the one thing that CI cannot install, and a lone clone must pass.
    if report.skipped and config.getoption("--no-skips") and NO_DATA not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)
