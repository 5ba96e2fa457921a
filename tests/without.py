"""A pytest plug-in for a Python that some packages have no wheel for: a test that needs one of them is skipped.

TEXTGAUGE_TESTS_WITHOUT names their modules. scripts/check_environment.py sets it, and loads this.
"""

import os
import re

import pytest


def _skip_if_missing(report):
    for module in os.environ["TEXTGAUGE_TESTS_WITHOUT"].split():
        if report.failed and re.search(rf"No module named \\?'{module}\\?'", report.longreprtext):
            report.outcome = "skipped"
            report.longrepr = (report.nodeid, 0, f"{module} is not installed")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _skip_if_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _skip_if_missing((yield))
