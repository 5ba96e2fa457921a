"""Settings for the tests and the doctests."""

import os

import pytest
from hypothesis import HealthCheck, settings

from textgauge.core import registry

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
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)
