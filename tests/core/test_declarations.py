"""A metric streams by what its class declares, whoever wrote it."""

import inspect
import sys
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
import pytest

import textgauge as tg
from tests.streams import sentences
from textgauge.core import registry
from textgauge.core.fitting import fitting_of
from textgauge.core.folding.folding import folding_of
from textgauge.metrics import Bleu

REFERENCES, PREDICTIONS = (sentences(60, seed) for seed in range(2))
HEAD = tg.Examples.of(PREDICTIONS, REFERENCES)


def foreign_copy(cls, monkeypatch):
    """The class as a plug-in would have it: the source of its module, run under another name."""
    module = ModuleType("plug_in")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(inspect.getsource(inspect.getmodule(cls)), vars(module))
    return getattr(module, cls.__name__)


def folded(metric):
    first, second = (metric.statistics(PREDICTIONS[at : at + 30], REFERENCES[at : at + 30]) for at in (0, 30))
    return (first.folded(start=0) + second.folded(start=30)).score()


@pytest.mark.parametrize("entry", registry.built_in().values(), ids=lambda entry: entry.name)
def test_a_copy_of_a_built_in_folds_and_is_fitted_as_it_declares(entry, monkeypatch):
    copy = foreign_copy(entry.load(), monkeypatch)
    metric = object.__new__(copy)  # with its defaults, and no model or file
    assert type(folding_of(metric)) is copy.folding
    needs_every_row = entry.name in ("roc_auc", "average_precision") or copy.traits.depends_on_size
    assert folding_of(metric).is_bounded != needs_every_row
    assert fitting_of(metric, HEAD) == metric.fitting()


def test_a_copy_of_a_built_in_has_its_fast_path_and_its_scores(monkeypatch):
    copy = foreign_copy(Bleu, monkeypatch)()
    assert copy.fast_value("a b c d", "a b c d", own=True) == 1
    assert folded(copy).to_dict() == folded(Bleu()).to_dict()


class Median:
    def details(self, values):
        return {"median_length": float(np.median(values[:, 0]))}


@dataclass(frozen=True, kw_only=True)
class Overriding(Bleu):
    details = Median.details


@dataclass(frozen=True, kw_only=True)
class MixedIn(Median, Bleu):
    pass


@pytest.mark.parametrize("cls", [Overriding, MixedIn])
def test_a_subclass_that_takes_a_median_keeps_every_row(cls, monkeypatch):
    monkeypatch.setattr(cls.details, "__module__", Bleu.__module__)
    assert not folding_of(cls()).is_bounded
    assert folded(cls()).parts["median_length"] == np.median([len(text.split()) for text in PREDICTIONS])


def test_a_subclass_that_declares_sums_gets_sums():
    @dataclass(frozen=True, kw_only=True)
    class Counted(Bleu):
        folding = tg.Summing

        def details(self, values):
            return {"words": int(values[:, 0].sum()), "rows": len(values)}

    parts = folded(Counted()).parts
    assert (parts["words"], parts["rows"]) == (sum(len(text.split()) for text in PREDICTIONS), 1)


def test_a_subclass_with_a_fitted_of_its_own_gets_all_the_examples():
    @dataclass(frozen=True, kw_only=True)
    class Sized(type(tg.metric("accuracy"))):
        size: int = tg.state(0)

        def fitted(self, examples):
            return self if self.size else replace(super().fitted(examples), size=len(examples))

    assert fitting_of(tg.metric("accuracy"), HEAD).is_bounded
    assert not fitting_of(Sized(), HEAD).is_bounded
    assert fitting_of(Sized().fit(PREDICTIONS, REFERENCES), HEAD) is None
