"""Every public function and class documents its arguments, with an example. The examples run as doctests."""

import inspect
import re
from operator import attrgetter

import pytest

import textgauge as tg
from scripts.build_docs import NOT_BUILT_BY_USERS, PUBLIC_METHODS
from textgauge.compat import trainer
from textgauge.core.options import options_of

_METHODS = [f"{owner}.{method}" for owner, methods in PUBLIC_METHODS.items() for method in methods]
PUBLIC = {name: attrgetter(name)(tg) for name in [*tg.__all__, *_METHODS] if callable(attrgetter(name)(tg))}
PUBLIC |= {name: getattr(trainer, name) for name in trainer.__all__}
METRICS = {name: getattr(tg.metrics, name) for name in tg.metrics.__all__}


def arguments(public):
    try:
        return set(inspect.signature(public).parameters) - {"self"}
    except ValueError:  # an exception that takes only Python's usual message
        return set()


def documented_arguments(public):
    section = inspect.getdoc(public).partition("\nArgs:\n")[2].partition("\n\n")[0]
    return {name for names in re.findall(r"^    (\w[\w, ]*): \S", section, re.MULTILINE) for name in names.split(", ")}


@pytest.mark.parametrize("name", PUBLIC | METRICS)
def test_it_has_a_summary_and_an_example(name):
    summary, prompt, _ = ((PUBLIC | METRICS)[name].__doc__ or "").partition(">>> ")
    assert summary.strip()
    assert prompt


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - NOT_BUILT_BY_USERS))
def test_the_documented_arguments_are_those_that_it_takes(name):
    assert documented_arguments(PUBLIC[name]) == arguments(PUBLIC[name])


@pytest.mark.parametrize("name", METRICS)
def test_each_option_of_a_metric_has_its_help(name):
    assert [option.name for option in options_of(METRICS[name]).values() if not option.help] == []
