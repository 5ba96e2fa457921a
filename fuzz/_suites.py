"""YAML, suites, rubrics, runs, baselines and feedback events."""

import json
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from fuzz._inputs import altered, attempt, mangled, values
from textgauge.data.documents import parse_yaml
from textgauge.feedback.events import EventReader
from textgauge.reports.suites.changes import diff_report
from textgauge.rubrics.loading import load_rubric
from textgauge.suites.diff import Diff
from textgauge.suites.loading import load_suites
from textgauge.suites.stored import read_stored

_CHECKS = [{"contains": ["a"], "negate": True}, {"numeric": 2, "tolerance": 0.5}, {"regex": "a+"}, {"json": {"a": 1}}]
_CHECKS += [{"schema": {"type": "object", "required": ["a"]}}, {"metric": "rouge1", "min": 0.5, "expected": "a"}]
_SUITE = {
    "format": "textgauge.suite/1",
    "test_suite": "s",
    "test_cases": [
        {"id": 1, "input": [{"role": "user", "content": "q"}], "expected": "a", "tags": ["t"], "output": "a"},
        {"id": "b", "input": {"x": 1}, "checks": _CHECKS, "critical": True, "output": "2", "latency": 1},
    ],
}
_RUBRIC = {"scale": "0-2", "criteria": [{"name": "a", "weight": 2, "levels": {"0": "no", "2": "yes"}}, {"name": "b"}]}
_EVENT = {"id": 1, "time": 1772357400, "tags": {"a": 1}, "input": ["q"], "tokens": 3, "outcomes": {"won": True}}
_EVENT |= {"format": "textgauge.feedback/1", "user": "u", "thumbs": "up", "rating": 4, "comment": "c", "latency_ms": 5}
_ALIASES = "base: &b {input: q, tags: &t [x]}\ntest_cases:\n- <<: [*b]\n  id: 1\n  expected: |\n    a\n  more: *t\n"
_YAML = ["- ", ": ", "? ", "&b ", "*b", "<<: ", "---\n", "!!str ", "\n  ", "\\U99999999"]


@contextmanager
def _folder():
    with TemporaryDirectory() as name:
        yield Path(name)


def _file_of(value, *more):
    """A file's suffix and text: broken in its spelling, or well formed with a wrong value."""
    in_yaml = mangled([yaml.safe_dump(value), *more], _YAML)
    return st.tuples(st.just("yaml"), in_yaml) | st.tuples(
        st.sampled_from(["json", "yaml"]), altered(value).map(json.dumps)
    )


def _from_file(read, suffix, text):
    with _folder() as folder:
        (path := folder / f"file.{suffix}").write_bytes(str(text).encode())
        return attempt(lambda _: read(path), text)


@given(st.lists(values, max_size=3), st.booleans(), st.sampled_from([None, '"']))
def yaml_as_pyyaml_reads_it(items, flow, style):
    text = yaml.safe_dump({"first": items, "again": items}, default_flow_style=flow, default_style=style)
    assert parse_yaml(text, "file") == yaml.load(text, yaml.BaseLoader)


@given(_file_of(_SUITE, _ALIASES.replace("base", "metadata")))
def suite_file(file):
    """Whatever is wrong with a suite is found as it loads. One that loads can be checked."""
    if suites := _from_file(load_suites, *file):
        ids = [case.id for case in suites[0].cases]
        assert len(set(ids)) == len(ids) > 0
        if run := _from_file(tg.run_suite, *file):
            assert [record["id"] for record in run.cases] == ids


@given(_file_of(_RUBRIC, "criteria:\n  a: 30%\n  b: {scale: [1, 3], levels: [x, y, z]}\n"))
def rubric_file(file):
    if rubric := _from_file(load_rubric, *file):
        assert load_rubric(json.loads(json.dumps(rubric.to_dict()))) == rubric
        best = rubric.overall({each.name: each.scale[1] for each in rubric.criteria})
        assert abs(best - rubric.scale[1]) <= 1e-9 * max(1, *map(abs, rubric.scale))


@cache
def _stored_files():
    with _folder() as folder:
        run = tg.run_suite(_SUITE, results=folder)
        run.save_baseline(run.folder / "baseline.json")
        files = {path.name: json.loads(path.read_bytes()) for path in run.folder.glob("*.json")}
        return files | {"cases.jsonl": run.cases}


@given(st.sampled_from(["run.json", "report.json", "cases.jsonl", "baseline.json"]), st.data())
def stored_run(name, data):
    """A damaged run is refused, or else can be compared and checked again."""
    files = _stored_files() | {name: data.draw(altered(_stored_files()[name]))}
    with _folder() as folder:
        for each, content in files.items():
            records = content if each.endswith("l") and isinstance(content, list) else [content]
            (folder / each).write_text("\n".join(map(json.dumps, records)))
        run, baseline = (attempt(read_stored, path) for path in (folder, folder / "baseline.json"))
        if run and baseline:
            assert diff_report(Diff(baseline, run).to_dict())
            assert diff_report(Diff(run, baseline).to_dict())
            attempt(lambda path: tg.run_suite(_SUITE, outputs=path, baseline=path), folder)


@given(altered(_EVENT).filter(lambda event: isinstance(event, dict)))
def feedback_event(record):
    if event := attempt(EventReader().read_alone, record):
        assert event.id
        numbers = [
            each for each in (*(event.details or ()), *event.reactions.values()) if isinstance(each, int | float)
        ]
        assert all(abs(each) < 1e50 for each in numbers)
