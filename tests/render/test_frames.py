"""Every public result becomes a data frame and a notebook table."""

import csv
import io
import sys

import pytest

import textgauge as tg
from tests.judge.scripted import fair

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")

TEXT = "<i>x"
REFERENCES = [f"{TEXT} train {n} leaves" for n in range(6)]
SYSTEMS = {"old": ["a train"] * 6, TEXT: REFERENCES}
RATINGS = [{"item": n, "rater": rater, "score": 1 + (n + len(rater)) % 3} for n in range(9) for rater in (TEXT, "b")]
VERDICTS = [{"id": n, "judge": TEXT, "shown_first": first, "winner": first} for n in range(9) for first in "AB"]
LABELLED = [{"item": n, "rater": TEXT, "score": 2 + n % 4, "human": 1 + n % 4 if n < 20 else None} for n in range(40)]


def judged(method, *arguments):
    with tg.Judge(fair) as judge:
        return getattr(judge, method)(*arguments)


def suite_run(folder):
    (folder / "suite.yaml").write_text(f"test_cases:\n  - {{id: '{TEXT}', input: Hello, expected: Bye}}")
    return tg.run_suite(folder / "suite.yaml", model=lambda prompt: prompt)


def feedback(folder):
    log = tg.FeedbackLog(folder / "store.db")
    log.record_all({"id": str(n), "time": "2026-01-05T10:00:00Z", "version": TEXT, "thumbs": "up"} for n in range(5))
    return log.report()


RESULTS = {
    "score": lambda _: tg.score("chrf", *SYSTEMS.values()),
    "evaluation": lambda _: tg.evaluate(["chrf"], *SYSTEMS.values(), by=[TEXT, "b"] * 3),
    "average": lambda _: tg.evaluate(["chrf"], *SYSTEMS.values(), sets=[TEXT, "b"] * 3)["chrf"],
    "comparison": lambda _: tg.compare("chrf", SYSTEMS, REFERENCES),
    "difference": lambda _: tg.compare("chrf", SYSTEMS, REFERENCES)[TEXT]["chrf"],
    "explanation": lambda _: tg.explain("rouge1", TEXT, TEXT),
    "calculation": lambda _: tg.calculate("rouge1", [TEXT], [TEXT]),
    "agreement": lambda _: tg.agreement(RATINGS),
    "run": suite_run,
    "grade": lambda _: judged("grade", "Why?", "[worth 3]"),
    "grades": lambda _: judged("grade_all", ["Why?"] * 2, ["[worth 3]", "[worth 4]"]),
    "preference": lambda _: judged("compare", "Why?", "[worth 3]", "[worth 4]"),
    "preferences": lambda _: judged("compare_all", ["Why?"], ["[worth 3]"], ["[worth 4]"]),
    "win rates": lambda _: tg.win_rates(VERDICTS),
    "one judge's win rates": lambda _: tg.win_rates(VERDICTS)[0],
    "audits": lambda _: tg.audit_judge(VERDICTS),
    "audit": lambda _: tg.audit_judge(VERDICTS)[0],
    "calibrations": lambda _: tg.calibrate_judge(LABELLED),
    "calibration": lambda _: tg.calibrate_judge(LABELLED)[0],
    "feedback": feedback,
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_frame_and_an_escaped_table(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = RESULTS[name](tmp_path)
    assert not result.to_frame().empty
    page = result._repr_html_()
    assert ("<table>" in page, "<i>" in page) == (True, False)


def test_a_frame_has_the_columns_and_figures_of_the_csv(cli, write):
    files = [write(f"{name}.txt", lines) for name, lines in zip(("old", "new"), SYSTEMS.values(), strict=True)]
    comparison = tg.compare("chrf", dict(zip(("old", "new"), SYSTEMS.values(), strict=True)), REFERENCES)
    for result, command in ((comparison, ["compare", *files]), (comparison.scores["old"]["chrf"], ["score", files[0]])):
        rows = list(csv.DictReader(io.StringIO(cli(*command, "-r", files[1], "-m", "chrf", "-f", "csv").out)))
        assert list(result.to_frame()) == list(rows[0])
        assert result.to_frame()["value"].tolist() == [float(row["value"]) for row in rows]
    assert set(comparison["new"]["chrf"].to_frame()) < set(comparison.to_frame())


def test_without_pandas_the_error_says_what_to_install(monkeypatch):
    score = tg.score("chrf", ["a"], ["a"])
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(tg.TextgaugeError, match=r"pandas.*pip install"):
        score.to_frame()
    assert "<table>" in score._repr_html_()


def test_a_score_is_a_number_unless_it_is_undefined():
    score, undefined = tg.score("rouge1", ["a b"], ["a c"]), tg.score("roc_auc", [0.2, 0.7], [1, 1])
    assert (float(score), f"{score:.3f}", f"{score:.0%}", f"{score}") == (0.5, "0.500", "50%", repr(score))
    assert f"{undefined:.3f}" == "undefined"
    with pytest.raises(tg.InputError, match="undefined"):
        float(undefined)
