"""`run_suite` and `assert_suite`, and the step under them and under the command: arguments -> a runner."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from textgauge.core.options import options_of
from textgauge.core.score import check_whole
from textgauge.errors import InputError, fixes_worded, shown, warn
from textgauge.messages import Arguments, Option
from textgauge.models.budget import Budget
from textgauge.models.client import Client
from textgauge.models.policy import Policy
from textgauge.models.spec import Model, option_advice
from textgauge.suites.files import EncodingChoice, Files
from textgauge.suites.gate import Gate
from textgauge.suites.loading import Source, load_suites, select
from textgauge.suites.pairings import SendKey, check_pairings
from textgauge.suites.plan import plan_calls, plan_checks
from textgauge.suites.prompts import PromptSource, load_prompts
from textgauge.suites.recorded import Outputs, recorded_replies
from textgauge.suites.runner import Runner, SuiteRun
from textgauge.suites.stored import read_stored

_OWN_OPTIONS = (
    "prompt",
    "judge",
    "outputs",
    "encoding",
    "sheet",
    "tags",
    "categories",
    "repeats",
    "baseline",
    "results",
    "resume",
    "send_key",
)
_ELSEWHERE = {
    "save_baseline": "call save_baseline(path) on the result.",
    "accept": "call save_baseline(path, accept=True) on the result.",
    **dict.fromkeys(("dry_run", "junit", "markdown"), "only the command `textgauge run` has it."),
}


class _Arguments(Arguments):
    """Advice in the terms of `run_suite`."""

    def option(self, option: Option) -> str:
        return "the result's save_baseline(path)" if option.name == "save_baseline" else str(option)


def run_suite(suites: Source | Iterable[Source], model: Model | None = None, **options: Any) -> SuiteRun:
    """Run suites on a model, and hold the result against the gate.

    A suite is a file, a folder, or a mapping with a file's keys. The options are named as in `textgauge run`:

    - prompt, outputs, sheet, tags, categories, repeats
    - judge: the model, or a list for a panel, of the judged checks that name none
    - encoding: a name if one file is read, or a mapping such as {"*.csv": "cp1252"}
    - the gate: baseline, min_pass_rate, max_regressions, max_errors, alpha
    - the calls: concurrency, requests_per_minute, timeout, retries, cache, app_version, max_calls,
      max_total_tokens, max_cost
    - results (without it no run is stored), resume
    - send_key: a mapping from a variable to the address at which a judge in a suite file may use it

    >>> cases = [{"id": "a", "input": "yes", "expected": "YES"}]
    >>> run_suite({"test_suite": "shout", "test_cases": cases}, str.upper)
    shout: 1 of 1 passed (95% interval 0.207 to 1.000)
    The gate passed.
    """
    with fixes_worded(_Arguments(*_OWN_OPTIONS, "model", "save_baseline")):
        run = prepare(suites, model, **options).run()
    warn(run.warnings)
    return run


def assert_suite(suites: Source | Iterable[Source], model: Model | None = None, **options: Any) -> SuiteRun:
    """`run_suite` for a test: it raises `AssertionError`, with the cases at fault, unless the gate passes."""
    __tracebackhide__ = True
    run = run_suite(suites, model, **options)
    run.assert_passed()
    return run


def prepare(
    suites: Source | Iterable[Source],
    model: Model | None = None,
    *,
    prompt: PromptSource = None,
    judge: Model | Sequence[Model] | None = None,
    outputs: Outputs | None = None,
    encoding: EncodingChoice = None,
    sheet: str | None = None,
    tags: str | Iterable[str] | None = None,
    categories: str | Iterable[str] | None = None,
    repeats: int = 1,
    baseline: str | Path | SuiteRun | None = None,
    results: str | Path | None = None,
    resume: bool | None = None,
    send_key: SendKey = None,
    **limits: Any,
) -> Runner:
    """Read and check everything. No call is made and nothing is written."""
    budget, gate = _limits(limits)
    _check_path(outputs, "outputs", Mapping, "a path, or a mapping from ids to outputs")
    _check_path(baseline, "baseline", SuiteRun, "a path, or an earlier run")
    _check_path(results, "results", Path, "a folder")
    repeats = check_whole(repeats, "repeats", 1)
    if model is not None and outputs is not None:
        raise InputError("there are both a model and recorded outputs.", fix="give one of them.")
    if model is None and repeats > 1:
        raise InputError("recorded outputs cannot be repeated.", place="repeats", fix="leave it out, or name a model.")
    filters = {"tags": _names(tags), "categories": _names(categories)}
    others = [Path(each) for each in (prompt, outputs, results) if isinstance(each, str | os.PathLike)]
    existing = [path for path in others if os.path.exists(path)]  # noqa: PTH110
    files = Files(encoding, sheet)
    loaded = load_suites(suites, existing, files, tuple(judge) if isinstance(judge, list | tuple) else judge)
    chosen = select(loaded, **filters)
    selected = {case for suite in chosen for case in suite.cases}
    left_out = [(case.suite, case.id) for suite in loaded for case in suite.cases if case not in selected]
    prompts = load_prompts(prompt, chosen, files)
    if model is None:
        replies, warnings = recorded_replies(outputs, chosen, files)
        files.check_encodings()
        prompts = replace(prompts, version="recorded") if prompt is None else prompts
        plan = plan_checks(chosen, prompts, replies, [] if any(filters.values()) else warnings)
    else:
        files.check_encodings()
        plan = plan_calls(chosen, prompts, Client(model, budget=budget), repeats)
    check_pairings(plan, send_key)
    known = baseline._stored if isinstance(baseline, SuiteRun) else None if baseline is None else read_stored(baseline)
    return Runner(plan, budget, gate, known, None if results is None else Path(results), resume, filters, left_out)


def _limits(given: dict[str, Any]) -> tuple[Budget, Gate]:
    of_policy, of_gate = options_of(Policy).keys(), options_of(Gate).keys()
    if unknown := given.keys() - of_policy - of_gate:
        name = min(unknown)
        fix = _ELSEWHERE.get(name) or option_advice(name, [*_OWN_OPTIONS, *of_policy, *of_gate])
        raise InputError(f'there is no option "{name}".', fix=fix)
    policy, gate = ({key: given[key] for key in keys if given.get(key) is not None} for keys in (of_policy, of_gate))
    return Budget(Policy(**policy)), Gate(**gate)


def _check_path(value: object, name: str, other: type, wanted: str) -> None:
    if value is not None and not isinstance(value, (str, os.PathLike, other)):
        raise InputError(f"{shown(value)} cannot be used.", place=name, fix=f"give {wanted}.")


def _names(given: str | Iterable[str] | None) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [] if given is None else [str(given)]
