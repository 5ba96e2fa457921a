import pytest

import textgauge as tg


@pytest.fixture
def fewer_retries(load):
    """Thumbs stay as they are, on a fifth of the interactions."""
    load(
        [
            {"id": f"{day}{n}", "time": day, "user": f"{day}{n}", "version": day, "retries": retries + n % 2}
            | ({"thumbs": n % 2 == 0} if n < 10 else {})
            for day, retries in (("2026-03-01", 3), ("2026-03-10", 0))
            for n in range(50)
        ]
    )


def gate(cli, *options):
    return cli("feedback", "report", "--recent", "1d", "-f", "json", *options)


def test_an_outcome_without_a_direction_is_shown_and_not_judged(cli, fewer_retries):
    result = gate(cli).json
    for change in (result["windows"]["changes"]["retries"], result["versions"]["changes"]["2026-03-10"]["retries"]):
        assert (change["delta"], change["verdict"], change["higher_is_better"]) == (-3, "no direction", None)
    assert (result["with_feedback"], result["directions"]) == (20, {"thumbs": True, "retries": None})
    text = " ".join(cli("feedback", "report").out.split())
    assert "--lower-is-better retries; `textgauge feedback declare` keeps" in text


def test_such_outcomes_take_no_power_from_the_gate(load, log):
    load(
        [
            {"id": f"{day}{n}", "time": day, "user": f"{day}{n}", "thumbs": n < liking, "a": n % 3, "b": n % 5}
            for day, liking in (("2026-03-01", 40), ("2026-03-10", 30))
            for n in range(50)
        ]
    )
    change = log.report(recent="1d", until="2026-03-11").windows.changes["thumbs"]
    assert (change.p_adjusted, change.verdict) == (change.p_value, "worse")


def test_a_direction_is_declared_after_the_import_and_a_report_may_overrule_it(cli, log, fewer_retries):
    assert (
        cli("feedback", "declare", "--lower-is-better", "Retries", "-f", "json").json["directions"]["retries"] is False
    )
    assert gate(cli).json["windows"]["changes"]["retries"]["verdict"] == "better"
    assert gate(cli, "--higher-is-better", "retries").status == 1
    assert log.declare(higher_is_better="retries")["retries"] is True
    assert gate(cli).status == 1
    assert log.declare(no_direction="retries") == {"thumbs": True, "rating": True}
    assert gate(cli).status == 0


def test_an_export_carries_the_directions(log, fewer_retries, tmp_path):
    log.declare(lower_is_better="retries")
    copy = tg.FeedbackLog(tmp_path / "copy.db")
    copy.record_all(log.export())
    assert copy.report().to_dict() == log.report().to_dict()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--lower-is-better", "retires"], 'did you mean "retries"'),
        (["--lower-is-better", "retries", "--higher-is-better", "RETRIES"], "two directions"),
        (["--no-direction", "thumbs"], "always has a direction"),
    ],
)
def test_an_unclear_declaration_is_refused(cli, fewer_retries, options, said):
    assert said in cli("feedback", "declare", *options).error


ASKED = {"id": "a", "time": "2026-03-01", "user": "u"}


def votes(*thumbs):
    return [{"id": "a", "thumbs": thumb} for thumb in thumbs]


def thumbs_up(log):
    return log.report().outcomes["thumbs"].value


def test_the_last_untimed_vote_counts(log):
    log.record(ASKED)
    assert [log.record(vote) for vote in votes("down", "up", "down", "down")] == [True, True, True, False]
    assert thumbs_up(log) == 0


def test_a_file_counts_once_even_after_a_later_vote_and_when_it_has_grown(load, log):
    events = [ASKED, *({"id": n, "time": "2026-03-01"} for n in range(998)), *votes("down", "up", "down")]
    assert (load(events)["added"], thumbs_up(log)) == (1002, 0)
    log.record(id="a", thumbs="up")
    assert (load(events)["added"], thumbs_up(log)) == (0, 1)
    assert load(list(log.export()))["added"] == 0
    assert (load([*events, *votes("down")])["added"], thumbs_up(log)) == (1, 0)
    assert (load(votes("up"))["added"], thumbs_up(log)) == (1, 1)  # the next day's file
