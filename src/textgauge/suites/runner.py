"""Carry out a plan: ask, check and record each case as it finishes, and return the finished run."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from typing_extensions import ReadOnly, TypedDict

from textgauge.core.to_json import jsonable
from textgauge.data import versions
from textgauge.errors import InputError, ModelError, counted, shown, warn
from textgauge.grouping import grouped
from textgauge.messages import Option
from textgauge.models.batch_files import stop_if_waiting
from textgauge.models.budget import Budget, Usage, UsageRecord
from textgauge.models.cache import ReplyStore
from textgauge.models.client import check_prices
from textgauge.models.journal import Journal
from textgauge.results import Presentable
from textgauge.rounding import write_number
from textgauge.suites.case import Suite
from textgauge.suites.costs import RunCosts, run_costs
from textgauge.suites.diff import AgainstBaseline, Diff
from textgauge.suites.gate import Decision, Gate, Gated, GateResult, save_baseline
from textgauge.suites.plan import Finished, Plan, judge_checks
from textgauge.suites.results import Key, Record, check_trials, outcomes_of, pack_extras, spelled_calls, unpack_extras
from textgauge.suites.stored import Filters, RunFolder, RunSettings, Stored, SuiteDescription, now
from textgauge.suites.summary import Chance, Summary, Tally, summarize
from textgauge.suites.tool_runs import RAN_TOOLS, ToolRunner
from textgauge.version import __version__

_LISTED = 20
_PACKED_ABOVE = 20_000  # trials

_CHECKED_AT_ONCE = 256  # so that slow checks on a cached run still show progress
_PAUSE = 0.005  # seconds


OVER_BUDGET = "by this estimate, the budget would run out before the end."


class _LeftOut(TypedDict, total=False):
    left_out: dict[str, list[str]]  # the ids in each suite; only where cases were selected


class RunReport(Summary, _LeftOut):
    """report.json. One of an earlier version lacks some keys, such as `cost`."""

    format: str
    timestamp: str
    prompt_version: str
    model: str | None
    model_name: str | None
    run: str | None  # the name of its folder
    repeats: int
    with_reasoning: int
    usage: UsageRecord
    cost: RunCosts
    baseline: AgainstBaseline | None
    gate: GateResult
    warnings: list[str]


class _MostCalls(TypedDict, total=False):
    most_calls: int  # only where a case may take several


class RunEstimate(UsageRecord, _MostCalls):
    format: str
    model: str | None
    cases: int
    warnings: list[str]


class _Decided(TypedDict):
    gate: ReadOnly[Decision]
    warnings: list[str]


class GatedResult(Presentable):
    """What a run and a matrix have in common."""

    report: _Decided

    @property
    def passed(self) -> bool:
        """Whether the gate passed; in a matrix, that of every cell."""
        return self.report["gate"]["passed"]

    @property
    def warnings(self) -> list[str]:
        return list(self.report["warnings"])

    def to_dict(self) -> dict[str, Any]:
        return dict(jsonable(self.report))

    def _gate_line(self) -> str:
        return "The gate passed." if self.passed else f"The gate failed: {'; '.join(self.report['gate']['reasons'])}"


@dataclass(frozen=True, repr=False)
class SuiteRun(GatedResult):
    """What `run_suite` returns. `report` is the content of report.json, and `cases` has the lines of cases.jsonl.

    >>> import textgauge as tg
    >>> run = tg.run_suite([{"id": "a", "input": "yes", "expected": "YES"}], str.upper)
    >>> run.passed, [(case["id"], case["passed"]) for case in run.cases]
    (True, [('a', True)])
    """

    report: RunReport
    _records: Sequence[Record]
    _stored: Stored
    folder: Path | None
    _diff: Diff | None = None

    @cached_property
    def cases(self) -> Sequence[Record]:
        """A record for each case and repeat."""
        for record in self._records:
            unpack_extras(record)
        return self._records

    def save_baseline(self, path: str | Path, *, accept: bool = False) -> None:
        """Write the outcomes as a file to commit.

        Args:
            path: The file.
            accept: Whether to replace the baseline that this run was compared with, even if this run is worse.

        >>> import tempfile, textgauge as tg
        >>> cases = [{"id": "a", "input": "yes", "expected": "YES"}]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tg.run_suite(cases, str.upper).save_baseline(f"{folder}/baseline.json")
        ...     tg.run_suite(cases, str.lower, baseline=f"{folder}/baseline.json").passed
        False
        """
        warn(self._save_baseline(path, accept))

    def _save_baseline(self, path: str | Path, accept: bool) -> list[str]:
        return save_baseline(path, [self._gated], accept)

    @property
    def _gated(self) -> Gated:
        return Gated(self._stored, self._diff, self.report["gate"]["exit_status"])

    def assert_passed(self) -> None:
        """Raise `AssertionError`, with the cases at fault, unless the gate passed.

        >>> import textgauge as tg
        >>> tg.run_suite([{"id": "a", "input": "yes", "expected": "YES"}], str.upper).assert_passed()
        """
        __tracebackhide__ = True  # pytest then shows the user's own line
        if not self.passed:
            raise AssertionError("\n".join([repr(self), *self._faults()]))

    def __repr__(self) -> str:
        lines = []
        for name, figures in self.report["summary"].items():
            errors = [f"{figures['errors']} in error"] if figures["errors"] else []
            lines.append(tally_line(name, figures, *errors))
            if "mean_pass_rate" in figures:
                k = list(figures["pass_at_k"])[-1]
                chances = {"mean pass rate": figures["mean_pass_rate"], f"pass@{k}": figures["pass_at_k"][k]}
                chances[f"pass^{k}"] = figures["all_pass_at_k"][k]
                lines.append("  " + ", ".join(f"{label} {_chance(chance)}" for label, chance in chances.items()))
        if baseline := self.report["baseline"]:
            lines.append(baseline["headline"])
        return "\n".join([*lines, self._gate_line()])

    def _faults(self) -> Iterator[str]:
        baseline, failures = self.report["baseline"], self.report["failures"]
        new = {(failing["suite"], failing["id"]) for failing in baseline["newly_failing"]} if baseline else set()
        faults = [*self.report["errors"], *sorted(failures, key=lambda case: (case["suite"], case["id"]) not in new)]
        for fault in faults[:_LISTED]:
            called = f"; it called {spelled_calls(fault['tool_calls'])}" if fault["tool_calls"] else ""
            output = shown(fault["actual"], 200)
            yield f"  {fault['suite']}/{fault['id']}: {fault['reason']}; the output was {output}{called}"
        if len(faults) > _LISTED:
            yield f"  and {len(faults) - _LISTED} more"


@dataclass(frozen=True)
class Runner:
    plan: Plan
    budget: Budget
    gate: Gate
    baseline: Stored | None
    results: Path | None
    resume: bool | None  # unset, a function or an application resumes only under a version
    filters: Filters
    left_out: Sequence[Key]  # the cases that the filters passed over
    model_name: str | None  # in a matrix or a project

    def __post_init__(self) -> None:
        self.gate.admit(self.baseline, [(case.suite, case.id) for case, _ in self.plan.trials])
        for judging, _ in judge_checks(self.plan.cases).values():
            for provider in judging.metric.providers:
                check_prices(provider, self.budget.policy)

    def estimate(self) -> RunEstimate:
        return self.describe_estimate(self.expected_usage())

    def expected_usage(self) -> Usage:
        """What the run and its judges would take. What a Python check asks is not known beforehand."""
        with ExitStack() as stack:
            if folder := self._unfinished():
                stack.callback(folder.close)
            self._enter(stack, folder)
            return self.plan.estimate(self._tool_runner(stack, calling=False))

    def describe_estimate(self, usage: Usage) -> RunEstimate:
        plan = self.plan
        most_calls: _MostCalls = {}
        if plan.client and any(case.may_take_several_calls for case in plan.cases):
            most_calls["most_calls"] = plan.most_calls
        return {
            "format": "textgauge.estimate/1",
            "model": plan.model,
            "cases": len(plan.cases),
            **most_calls,
            **usage.to_dict(),
            "warnings": list(plan.warnings) if self.budget.allows(usage) else [*plan.warnings, OVER_BUDGET],
        }

    def run(self, progress: Callable[[float], None] | None = None) -> SuiteRun:
        with self.running(progress) as run:
            return run

    @contextmanager
    def running(self, progress: Callable[[float], None] | None = None) -> Iterator[SuiteRun]:
        """The run's folder is finished on the way out. Until then, a stop leaves it for the command to go on with."""
        with ExitStack() as stack:
            folder = self._unfinished()
            abandoned = [] if folder else self._abandoned_tools()
            folder = folder or self._new_folder()
            if folder:
                stack.callback(folder.close)
            with ExitStack() as calls:
                self._enter(calls, folder)
                self.budget.begin_run()
                tools = self._tool_runner(calls)
                run = self._finished(self._records(folder, tools, progress), folder)
                run.report["warnings"] += [*abandoned, *tools.warnings(), *self._own_tools(folder, run._records)]
            yield run
            if folder:
                try:
                    folder.finish(run.report)
                except InputError as error:  # the calls are paid for, so the report must still come out
                    run.report["warnings"].append("the run was not stored whole: " + error.message)

    def _enter(self, stack: ExitStack, folder: RunFolder | None) -> None:
        for client in filter(None, (self.plan.client, *self.plan.users.values())):
            stack.enter_context(client)
        journal = Journal(folder.journal, trusts_code=bool(self.resume)) if folder else None
        stack.enter_context(self.budget.governing(journal))

    def _unfinished(self) -> RunFolder | None:
        may_have_changed = self.plan.client is not None and self.plan.client.is_unversioned(self.budget.policy)
        resumes = not may_have_changed if self.resume is None else self.resume
        return RunFolder.unfinished(self.results, self.plan.identity) if self.results and resumes else None

    def _abandoned_tools(self) -> list[str]:
        """A warning, if this command starts afresh although an unfinished run of it has run tools."""
        folder = (
            RunFolder.unfinished(self.results, self.plan.identity) if self.results and self.plan.runs_tools else None
        )
        if folder is None:
            return []
        with closing(folder):
            ran_tools = bool(folder.journal.find([RAN_TOOLS]))
        said = f"the unfinished run of {folder.timestamp} was not resumed, so the tools that it had run ran again. "
        return [said + Option("resume", True) + " goes on with a run instead."] if ran_tools else []

    def _own_tools(self, folder: RunFolder | None, records: Sequence[Record]) -> Iterator[str]:
        """An application runs its tools out of sight, so which of them a stop cut short is not known."""
        client = self.plan.client
        is_resumed = folder and folder.resumed and client and client.provider.is_application
        if is_resumed and not self.plan.runs_tools and any(record["tool_calls"] for record in records):
            yield "the application's calls that were under way at the stop were made again, with any tools in them."

    def _new_folder(self) -> RunFolder | None:
        return RunFolder.create(self.results, self._settings(), self.plan.prompts) if self.results else None

    def _settings(self) -> RunSettings:
        return {
            "textgauge": __version__,
            "identity": self.plan.identity,
            "prompt_version": self.plan.prompts.version,
            "model": self.plan.model,
            "model_name": self.model_name,
            "repeats": self.plan.repeats,
            "suites": list(map(_described_suite, self.plan.suites)),
            **self.filters,
            "policy": vars(self.budget.policy),
        }

    def _tool_runner(self, stack: ExitStack, *, calling: bool = True) -> ToolRunner:
        """Functions may change behind their names, so their results are cached only under a version."""
        policy, cache = self.budget.policy, None
        folder = policy.cache_folder if policy.app_version and self.plan.runs_tools else None
        if folder and (calling or folder.exists()):
            cache = stack.enter_context(closing(ReplyStore.cache(folder)))
        return ToolRunner(policy, self.budget.journal, cache)

    def _records(
        self, folder: RunFolder | None, tools: ToolRunner, progress: Callable[[float], None] | None
    ) -> list[Record]:
        trials = self.plan.trials
        done: dict[int, Record] = {}
        try:
            with closing(self.plan.arrivals(tools)) as stream:
                for arrivals in _in_chunks(stream, len(trials)):
                    checked = check_trials([(*trials[index], conversation) for index, conversation in arrivals])
                    records = {index: record for (index, _), record in zip(arrivals, checked, strict=True)}
                    if folder:
                        folder.append(records)
                    if len(trials) > _PACKED_ABOVE:
                        for record in checked:
                            pack_extras(record)
                    done |= records
                    if progress:
                        progress(len(done) / len(trials))
        except ModelError as error:
            answered = sum(record["reply"] != "failed" for record in done.values())
            if folder and self.budget.journal and (answered or self.budget.journal.kept):
                kept = f"{answered} of {len(trials)} are done, in {folder.path}; "
                error.fix = self.budget.journal.advice(error.fix, kept, self.resume)
            raise
        stop_if_waiting()
        return [done[index] for index in range(len(trials))]

    def _finished(self, records: list[Record], folder: RunFolder | None) -> SuiteRun:
        plan, outcomes = self.plan, outcomes_of(records)
        name = str(folder.path) if folder else "this run"
        described = plan.prompts.version, plan.model, plan.repeats
        stored = Stored(name, *described, outcomes, set(self.left_out), model_name=self.model_name)
        diff = Diff(self.baseline, stored, self.gate.alpha) if self.baseline else None
        left_out: _LeftOut = {}
        if self.left_out or any(self.filters.values()):
            left_out["left_out"] = grouped(self.left_out)
        report: RunReport = {
            "format": versions.REPORT,
            "timestamp": folder.timestamp if folder else now(),
            "prompt_version": plan.prompts.version,
            "model": plan.model,
            "model_name": self.model_name,
            "run": folder.path.name if folder else None,
            "repeats": plan.repeats,
            **summarize(plan.suites, outcomes),
            "with_reasoning": sum(record["reasoning"] is not None for record in records),
            **left_out,
            "usage": self.budget.usage_of_run.to_dict(),
            "cost": run_costs(outcomes.values(), self.budget, plan.client.provider if plan.client else None),
            "baseline": diff.against_baseline() if diff else None,
            "gate": self.gate.decide(stored, diff),
            "warnings": list(dict.fromkeys(self._warnings(folder, diff))),
        }
        return SuiteRun(report, records, stored, folder.path if folder else None, diff)

    def _warnings(self, folder: RunFolder | None, diff: Diff | None) -> Iterator[str]:
        client = self.plan.client
        yield from self.plan.warnings
        yield from self.budget.warnings
        for check in dict.fromkeys(check for case in self.plan.cases for check in case.all_checks):
            yield from check.cautions
            if client and (judging := check.judging):
                from textgauge.judge.panel import kinship_warnings

                yield from kinship_warnings(judging.metric.signatures, [client.signature])
        if folder and folder.journal.trouble:
            yield folder.journal.trouble
        if folder and (earlier := self.budget.earlier.calls):
            yield (
                f"the unfinished run of {folder.timestamp} was resumed, with its {counted(earlier, 'call')}; "
                "if the model or the application has changed since, run again."
            )
        if diff:
            yield from diff.warnings


def _described_suite(suite: Suite) -> SuiteDescription:
    file = suite.path.as_posix() if suite.path else None
    return {"name": suite.name, "version": suite.version, "file": file, "cases": len(suite.cases)}


def tally_line(name: str, figures: Tally, *notes: str) -> str:
    if interval := figures["interval"]:
        notes = (f"95% interval {_range(interval)}", *notes)
    return f"{name}: {figures['passed']} of {figures['total']} passed ({', '.join(notes)})"


def _chance(chance: Chance) -> str:
    if chance["value"] is None or chance["interval"] is None:
        return "unknown"
    return f"{write_number(chance['value'], 3)} ({_range(chance['interval'])})"


def _range(interval: Sequence[float]) -> str:
    return " to ".join(write_number(end, 3) for end in interval)


def _in_chunks(stream: Iterator[Finished], expected: int) -> Iterator[Finished]:
    """A short pause lets replies gather, since to check and store a few takes nearly as long as many."""
    for arrivals in stream:
        for start in range(0, len(arrivals), _CHECKED_AT_ONCE):
            yield arrivals[start : start + _CHECKED_AT_ONCE]
        expected -= len(arrivals)
        if expected > _CHECKED_AT_ONCE:
            time.sleep(_PAUSE)
