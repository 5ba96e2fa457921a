"""`python -m benchmarks [FAMILY [WORDS]]`: all the races, one family's, or those whose title has the words."""

import importlib
import os
import pkgutil
import sys
import warnings

import pytest

import textgauge
from benchmarks import races
from benchmarks.harness import run_race
from tests.shared import shared_path
from textgauge import backend


def main(family: str = "", words: str = "") -> int:
    try:
        shared_path()
    except pytest.skip.Exception as missing:
        sys.exit(f"The benchmarks cannot run: there is {missing}. See docs/benchmarks.md.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # pip compiled the peers, and would compile an installed textgauge
    warnings.simplefilter("ignore", textgauge.ScoreWarning)
    print(f"textgauge {textgauge.__version__} ({backend.name()}); times are the best of several runs")
    if family == "faithfulness":  # slow, and no race, so it runs only when it is named
        importlib.import_module("benchmarks.faithfulness").main(*map(int, words.split()))
        return 0
    modules = [module.name for module in pkgutil.iter_modules(races.__path__) if family in ("", module.name)]
    agreed = [
        run_race(race)
        for module in modules
        for race in importlib.import_module(f"{races.__name__}.{module}").races()
        if words in race.title
    ]
    return 0 if agreed and all(agreed) else 1


sys.exit(main(*sys.argv[1:]))
