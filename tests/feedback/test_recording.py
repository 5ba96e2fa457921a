import inspect
import itertools
import pickle
from datetime import timedelta, timezone

import numpy as np
import pytest

import textgauge as tg
from textgauge.stats.estimate import Estimate

DAY = "2026-03-01T09:00:00Z"
INTERACTION = {"id": "a", "time": DAY, "version": "v1", "user": "ann", "input": "Hi", "output": "Hello"}


def test_neither_order_nor_repetition_changes_the_report(tmp_path):
    events = [
        INTERACTION,
        {"id": "a", "time": "2026-03-02T10:00:00Z", "thumbs": "up"},
        {"id": "fb-1", "interaction_id": "a", "time": "2026-03-03T10:00:00Z", "thumbs": "down"},
        {"id": "a", "resolved": True},
    ]
    reports = []
    for number, order in enumerate(itertools.permutations(events)):
        log = tg.FeedbackLog(tmp_path / f"{number}.db")
        assert [log.record(event) for event in order * 2] == [True] * 4 + [False] * 4
        reports.append(log.report().to_dict())
    first = reports[0]
    assert all(report == first for report in reports)
    assert (first["interactions"], first["with_feedback"], list(first["slices"]["day"])) == (1, 1, ["2026-03-01"])
    assert {name: (outcome["value"], outcome["n"]) for name, outcome in first["outcomes"].items()} == {
        "thumbs": (0, 1),
        "resolved": (1, 1),
    }


def test_feedback_waits_for_its_interaction(log):
    log.record(id="a", thumbs="down")
    log.record(interaction_id="b", time=DAY, thumbs="up")
    early = log.report()
    assert (early.interactions, early.waiting, early.outcomes) == (0, 2, {})
    log.record(INTERACTION)
    late = log.report()
    assert (late.interactions, late.waiting, late.outcomes["thumbs"].value) == (1, 1, 0)


def test_a_change_of_mind_wins_and_a_replay_does_not_undo_it(log):
    log.record(INTERACTION, thumbs="up")
    log.record(id="a", thumbs="down")
    assert not log.record(INTERACTION, thumbs="up")
    assert log.report().outcomes["thumbs"].value == 0
    log.record(id="a", thumbs="up", time="2026-03-01T09:05:00Z")
    assert log.report().outcomes["thumbs"].value == 1


def test_feedback_from_a_slow_clock_does_not_move_its_interaction(log):
    log.record(id="a", time="2026-02-27", thumbs="up")
    log.record(INTERACTION)
    assert list(log.report().slices["day"]) == ["2026-03-01"]


def test_an_id_that_is_used_again_is_refused_whole(log):
    log.record(INTERACTION)
    with pytest.raises(tg.InputError, match='already recorded with another "output"'):
        log.record(INTERACTION, output="Other", thumbs="down", cost=1)
    assert [event.keys() - INTERACTION.keys() for event in log.export()] == [{"format"}]


def test_an_empty_answer_is_kept_until_a_later_event_fills_it_in(log):
    log.record(INTERACTION, output="")
    assert next(log.export())["output"] == ""
    assert log.record(INTERACTION)
    assert not log.record(INTERACTION, output="")
    assert next(log.export())["output"] == "Hello"


def test_every_field_comes_back_as_it_went_in(log):
    messages = [{"role": "user", "content": "café 北京"}]
    event = INTERACTION | {"model": "m", "latency": 0.25, "tokens": 7, "cost": 0.001, "tags": ["a", "b, c"]}
    event |= {"input": messages, "output": "cut \ud83d\x00 here\r\n"}
    log.record(event, outcomes={"Order Value": np.float32(12.5)}, comment="NA", rating=4, converted=np.True_)
    interaction, *feedback = pickle.loads(pickle.dumps(log)).export()
    assert interaction == {"format": "textgauge.feedback/1", **event}
    about = {"format": "textgauge.feedback/1", "interaction_id": "a", "time": DAY, "user": "ann"}
    given = [{"outcomes": {"order_value": 12.5}}, {"comment": "NA"}, {"rating": 4}, {"outcomes": {"converted": 1}}]
    assert feedback == [about | feedback for feedback in given]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"time": DAY}, '"id" is missing'),
        ({"id": "a"}, '"time" is missing'),
        ({"id": "a", "output": "x", "thumbs": "up"}, '"time" is missing'),
        ({"id": ["a"], "time": DAY}, "not a name"),
        ({"id": "a", "thumbs": "sideways"}, "not up or down"),
        ({"id": "a", "thumbs": 4}, "not up or down"),
        ({"id": "a", "rating": float("inf")}, "not a plain number"),
        ({"id": "a", "rating": 10**400}, "not a plain number"),
        ({"id": "a", "rating": True}, "not a plain number"),
        ({"id": "a", "time": DAY, "latency": -1}, "negative"),
        ({"id": "a", "time": DAY, "tokens": 1.5}, "not a count"),
        ({"id": "a", "time": DAY, "cost": "1,234"}, "not a plain number"),
        ({"id": "a", "time": DAY, "output": object()}, "not text or a JSON value"),
        ({"id": "a", "time": DAY, "verison": "v1"}, 'did you mean "version"'),
        ({"id": "a", "resolved": "maybe"}, "neither a field nor an outcome"),
        ({"id": "a", "outcomes": {"resolved": "maybe"}}, "not true, false or a plain number"),
        ({"id": "a", "thumbs": "up", "feedback": {"thumbs": "down"}}, "given twice"),
        ({"id": "a", "time": DAY, "format": "textgauge.feedback/2"}, "newer textgauge"),
        ({"id": "a", "feedback": {"thumbs": "up", "user_id": 7}}, "neither a field nor an outcome"),
        ([INTERACTION], "not an event"),
    ],
)
def test_a_bad_event_is_refused_and_leaves_nothing(log, event, message):
    with pytest.raises(tg.InputError, match=message):
        log.record(event)
    assert list(log.export()) == []


def test_options_take_what_python_offers(tmp_path):
    log = tg.FeedbackLog(tmp_path / "a.db", timezone=timezone(timedelta(hours=-10)))
    for number in range(8):
        log.record(id=number, user=number, time=np.datetime64(f"2026-03-0{1 + number}T09:00"), version="v", thumbs=1)
    report = log.report(by=None, outcomes=None, versions=None, tags=None, recent=timedelta(days=3))
    assert (report.interactions, report.windows.recent.interactions, min(report.slices["day"])) == (8, 3, "2026-03-01")
    assert log.report(versions={"v": 1}.keys()).interactions == 8
    with pytest.raises(tg.InputError, match="not a split"):
        log.report(split=[50, 50])
    assert log.delete(older_than=timedelta(days=36500)).interactions == 0
    assert log.delete(user=np.arange(2)).interactions == 2
    assert "nothing of the user" in log.delete(user="nobody").warnings[0]


@pytest.mark.parametrize(
    ("event", "option"),
    [
        ({"time": DAY}, "--field id="),
        ({"id": "a", "output": "x"}, "--field time="),
        ({"id": "a", "time": "01/02/2026"}, "--date-order"),
        ({"id": "a", "outcomes": {"resolved": "maybe"}}, "--ignore"),
    ],
)
def test_only_an_import_is_advised_of_its_options(cli, write, log, event, option):
    with pytest.raises(tg.InputError) as refusal:
        log.record(event)
    assert "--" not in str(refusal.value)
    assert "=" not in str(refusal.value)
    assert option in cli("feedback", "import", write("a.jsonl", [event])).error


def test_a_zone_that_is_no_name_is_refused(tmp_path):
    with pytest.raises(tg.InputError, match='no time zone "2"'):
        tg.FeedbackLog(tmp_path / "a.db", timezone=2)


@pytest.mark.parametrize(
    ("method", "arguments", "named"),
    [
        ("report", {"baseline": "7d"}, {"baseline", "recent", "control"}),
        ("report", {"outcomes": "absent"}, {"outcomes"}),
        ("report", {"lower_is_better": "absent"}, {"lower_is_better"}),
        ("report", {"since": "soon"}, {"since"}),
        ("report", {"split": "a"}, {"split"}),
        ("delete", {}, {"user", "older_than"}),
    ],
)
def test_python_is_advised_of_its_own_arguments(log, method, arguments, named):
    with pytest.raises(tg.InputError) as refusal:
        getattr(log, method)(**arguments)
    assert "--" not in str(refusal.value)
    assert all(f"{name}=" in str(refusal.value) for name in named)
    assert named <= set(inspect.signature(getattr(log, method)).parameters)


def test_outcomes_and_changes_are_estimates(log):
    log.record_all(
        {"id": n, "time": DAY, "user": n, "version": f"v{n % 2}", "thumbs": n % 3 > 0 or n % 2 > 0} for n in range(80)
    )
    report = log.report(level=0.9)
    data = report.to_dict()
    for estimate, written in [
        (report.outcomes["thumbs"], data["outcomes"]["thumbs"]),
        (report.versions.changes["v1"]["thumbs"], data["versions"]["changes"]["v1"]["thumbs"]),
    ]:
        assert isinstance(estimate, Estimate)
        assert list(estimate.interval(0.9)) == written["interval"]
        assert estimate.interval(0.99)[0] < written["interval"][0]
