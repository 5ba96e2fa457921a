import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.plain_models import DISTILBERT
from textgauge.errors import ModelError
from textgauge.models.local import encoder
from textgauge.models.local.batches import Batcher, inference
from textgauge.models.local.pieces import _search


@given(st.lists(st.integers(1, 90), max_size=60), st.integers(1, 400))
def test_batches_keep_to_the_budget_and_results_to_the_order(lengths, budget):
    def compute(batch):
        assert len(batch) == 1 or len(batch) * max(lengths[index] for index in batch) <= budget
        return batch

    assert Batcher("cpu", budget).run(lengths, compute, lambda share: None) == list(range(len(lengths)))


def allow_only(texts, monkeypatch):
    """Make larger batches ask torch for more memory than any machine can address. Returns the batches' sizes."""
    import torch

    sizes, padded = [], encoder.padded

    def hungry(sequences, *rest):
        sizes.append(len(sequences))
        torch.empty(2**58 if len(sequences) > texts else 0)
        return padded(sequences, *rest)

    monkeypatch.setattr(encoder, "padded", hungry)
    return sizes


def test_running_out_of_memory_halves_the_batch(monkeypatch):
    arguments = f"bertscore:model={DISTILBERT},device=cpu", ["a", "b", "c", "d"], ["e", "f", "g", "h"]
    expected = tg.score(*arguments).per_example
    sizes = allow_only(2, monkeypatch)
    assert tg.score(*arguments).per_example == pytest.approx(expected, abs=1e-5)
    assert sizes == [8, 4, 2, 2, 2, 2]


def test_too_little_memory_for_one_text_is_an_error(monkeypatch):
    allow_only(0, monkeypatch)
    with pytest.raises(ModelError, match="memory ran out on a single sequence of 3 tokens"):
        tg.score(f"bertscore:model={DISTILBERT},device=cpu", ["a"], ["b"])


def test_a_callers_lower_precision_stays_outside_and_is_put_back():
    import torch

    threads = torch.get_num_threads()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16):
            with inference(1):
                assert (torch.get_float32_matmul_precision(), torch.get_num_threads()) == ("highest", 1)
            score = tg.score(f"bertscore:model={DISTILBERT}", ["The canine made noise."], ["The dog barked loudly."])
        assert (torch.get_float32_matmul_precision(), torch.get_num_threads()) == ("medium", threads)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert score.value == pytest.approx(0.891425, abs=2e-6)


def test_offsets_for_a_tokeniser_that_gives_none():
    assert _search("ab  cd", ["<s>", "a", "##b", " cd", "</s>"]) == [(0, 0), (0, 1), (1, 2), (4, 6), (6, 6)]
