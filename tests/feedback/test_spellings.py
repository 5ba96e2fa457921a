"""Logs as databases, R, pandas and other languages write them."""

import pytest

import textgauge as tg
from textgauge.feedback.times import Clock, write_time


@pytest.fixture
def load_csv(cli, write):
    return lambda text, *options: cli("feedback", "import", write("log.csv", text), *options)


@pytest.mark.parametrize("gap", ["NULL", "\\N", "NA", "None", " "])
def test_a_gap_is_no_user_and_no_comment(load_csv, log, gap):
    load_csv(f"id,time,user,version,output,comment,rating\n1,2026-03-01,{gap},{gap},{gap},{gap},{gap}\n")
    report = log.report()
    assert (report.with_feedback, report.users, list(report.slices["version"])) == (0, 0, ["(none)"])
    assert next(log.export())["output"] == gap


def test_a_name_that_only_looks_like_a_gap_is_kept(load_csv, log):
    load_csv("id,time,user,tags,rating\n1,2026-03-01,nan,NA,\n")
    assert (log.report().users, list(log.report().slices["tag"])) == (1, ["NA"])


def test_thumbs_with_a_third_state_are_refused(load_csv, log):
    rows = "".join(f"{number},2026-03-01,0\n" for number in range(1500))
    assert "both 0 and -1" in load_csv(f"id,time,thumbs\n{rows}last,2026-03-01,-1\n", "--skip-bad").error
    assert list(log.export()) == []


def test_whole_numbers_that_pandas_wrote_as_floats(load_csv, load, log):
    load_csv("id,time,user,version\n1.0,2026-03-01,17.0,2.0\n")
    assert load([{"id": 1, "time": "2026-03-01", "user": 17, "version": "2.0"}])["duplicates"] == 1
    assert log.delete(user="17.0").interactions == 1


@pytest.mark.parametrize(("name", "latency"), [("latencyMs", 1500), ("Latency (ms)", 1500), ("latency_s", 1.5)])
def test_a_latency_is_no_outcome_however_it_is_spelled(load, log, name, latency):
    load([{"interactionId": 1, "createdAt": "2026-03-01", "userId": 7, name: latency, "statusCode": 200}])
    report = log.report()
    assert (report.users, report.latency.p50, report.outcomes) == (1, 1.5, {})


def test_bookkeeping_inside_feedback_is_no_outcome(load):
    feedback = {"thumbs": "up", "time": 1772357400, "userId": 7, "reason": "Too long"}
    result = load([{"id": 1, "time": "2026-03-01", "feedback": feedback}], "--ignore", "reason")
    assert result["outcomes"] == ["thumbs"]
    assert '"feedback.time", "feedback.user_id"' in result["warnings"][0]


def test_an_object_of_tags_in_a_cell(load_csv, log):
    load_csv('id,time,tags\n1,2026-03-01,"{""lang"": ""de"", ""plan"": 2}"\n')
    assert next(log.export())["tags"] == ["lang=de", "plan=2"]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T09",
        "2026-03-01 10:00:00 +0100 CET",
        "Sun Mar 01 2026 10:00:00 GMT+0100 (Central European Standard Time)",
        "2026-03-01T10:00:00+01:00[Europe/Paris]",
        "01/Mar/2026:10:00:00 +0100",
    ],
)
def test_times_of_other_languages(text):
    assert write_time(Clock().read(text)) == "2026-03-01T09:00:00Z"


@pytest.mark.parametrize(
    "text", ["Mar Apr 2026", "2026-03-01 13:00 AM", "2026-03-01T09:30.5", "2026-03-01T09:30+01:99"]
)
def test_a_garbled_time_is_not_guessed_at(text):
    with pytest.raises(tg.InputError, match="not a time"):
        Clock().read(text)


@pytest.mark.parametrize("name", ["one.jsonl", "one.json"])
def test_a_file_of_one_event(cli, write, log, name):
    cli("feedback", "import", write(name, '{"interactionId": 1, "createdAt": "2026-03-01"}'))
    assert log.report().interactions == 1


def test_a_lone_line_is_read_as_any_other(load, log):
    event = {"meta": {"id": 1, "time": "2026-03-01"}, "feedback": {"vote": "up"}}
    fields = "--field", "id=meta.id", "--field", "time=meta.time", "--field", "thumbs=feedback.vote"
    assert load([event], *fields)["outcomes"] == ["thumbs"]


def test_a_path_takes_positions_from_either_end(load, log):
    event = {"id": 1, "time": "2026-03-01", "messages": [{"text": "Hi"}, {"text": "Hm"}, {"text": "Hello"}]}
    assert not load([event], "--field", "input=messages.0.text", "--field", "output=messages.-1.text")["warnings"]
    assert [next(log.export())[name] for name in ("input", "output")] == ["Hi", "Hello"]


def test_the_names_of_other_commands_columns_stay_outcomes(load):
    event = {"id": 1, "time": "2026-03-01", "questions": 3, "prediction": 0.4, "score": 2, "source": 1}
    assert load([event])["outcomes"] == ["prediction", "questions", "score", "source"]


def test_a_dash_is_a_gap_among_numbers(load_csv, log):
    assert load_csv("id,time,rating\n1,2026-03-01,-\n2,2026-03-01,4\n").status == 0
    assert log.report().outcomes["rating"].n == 1
