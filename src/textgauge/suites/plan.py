"""Everything that a run will ask and check, found sound before the first call."""

import hashlib
import json
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from textgauge.data.cells import look_alikes
from textgauge.errors import InputError, nearest
from textgauge.judge.model_graded import ModelGraded
from textgauge.models.budget import Usage, stand_in
from textgauge.models.chat import Options, Reply, Request
from textgauge.models.client import Arrivals, Client
from textgauge.suites.case import Case, Suite
from textgauge.suites.checks.base import Trial
from textgauge.suites.checks.function import FunctionCheck
from textgauge.suites.checks.limits import Cost
from textgauge.suites.checks.measured import Measured
from textgauge.suites.prompts import Prompts

# A misspelling of one of these would otherwise pass for a field of the user's own, and weaken the suite unseen.
_WEIGHTY_KEYS: tuple[str, ...] = (
    "expected",
    "checks",
    "critical",
    "history",
    "category",
    "tags",
    "evaluation_type",
    "tolerance",
)
_WEIGHTY_KEYS += ("max_latency", "max_cost")
_KEYS_OF_CHECKS = ("negate", "ignore_case", "contains", "regex", "assert")  # on a case, they would do nothing


@dataclass(frozen=True)
class Plan:
    """`trials` are the cases with the number of each repeat. Each has a request, or else a recorded reply."""

    suites: Sequence[Suite]
    prompts: Prompts
    trials: Sequence[tuple[Case, int]]
    client: Client | None = None
    requests: Sequence[Request] = ()
    replies: Sequence[Reply] = ()
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for case, _ in self.trials if self.prices.input_price is None else ():
            if any(isinstance(check, Cost) for check in case.checks):
                fix = (
                    "give a model with input_price=X,output_price=Y, each for a million tokens, or leave max_cost out."
                )
                cause = f'case "{case.id}" has a max_cost, but no prices are known.'
                raise InputError(cause, place=case.place(), fix=fix)

    @property
    def prices(self) -> Options:
        return self.client.provider.options if self.client else Options()

    @property
    def model(self) -> str | None:
        return self.client.signature if self.client else None

    @property
    def repeats(self) -> int:
        return 1 + max(repeat for _, repeat in self.trials)

    @property
    def identity(self) -> str:
        """Equal for commands that ask the same of the same model. Limits, checks and the gate may differ."""
        prompts = {suite: prompt.messages for suite, prompt in self.prompts.by_suite.items()}
        asked = [(case.suite, case.id, repeat) for case, repeat in self.trials]
        version = self.client.policy.app_version if self.client else None
        return hashlib.sha256(
            json.dumps([self.model, version, self.prompts.version, prompts, asked]).encode()
        ).hexdigest()

    @property
    def files(self) -> list[Path]:
        """Those that it was read from."""
        of_suites = (path for suite in self.suites for path in (suite.path, *suite.files))
        return [path for path in (*of_suites, *(each.path for each in self.prompts.by_suite.values())) if path]

    def arrivals(self) -> Generator[Arrivals, None, None]:
        if self.client:
            yield from self.client.stream(self.requests)
        else:
            yield list(enumerate(self.replies))

    def estimate(self) -> Usage:
        """What the model and the judges would take. Where a reply is not known yet, a judge gets a stand-in."""
        usage, known = self.client.foresee(self.requests) if self.client else (Usage(), dict(enumerate(self.replies)))
        length = usage.output_tokens // max(usage.calls, 1)
        replies = [
            known.get(index) or replace(stand_in(length, index), context="x") for index in range(len(self.trials))
        ]
        trials = [(case, reply) for (case, _), reply in zip(self.trials, replies, strict=True) if reply.complete]
        for check, (metric, _) in judge_checks(case for case, _ in trials).items():
            checked = [Trial(case, reply) for case, reply in trials if check in case.checks]
            usage += metric.estimate(check.judge_jobs(checked))
        return usage

    def describe_suites(self) -> list[dict[str, Any]]:
        return [
            {
                "name": each.name,
                "version": each.version,
                "file": each.path and each.path.as_posix(),
                "cases": len(each.cases),
            }
            for each in self.suites
        ]


def judge_checks(cases: Iterable[Case]) -> dict[Measured, tuple[ModelGraded, Case]]:
    """The checks that name a judge, each with that metric and with its first case."""
    found: dict[Measured, tuple[ModelGraded, Case]] = {}
    for case in cases:
        for check in case.checks:
            if isinstance(check, Measured) and isinstance(check.metric, ModelGraded):
                found.setdefault(check, (check.metric, case))
    return found


def plan_calls(suites: Sequence[Suite], prompts: Prompts, client: Client, repeats: int) -> Plan:
    trials, requests = [], []
    for suite in suites:
        prompt = prompts.by_suite[suite.name]
        _refuse_misspellings(suite, prompt.placeholders | client.provider.fields_sent)
        for case in suite.cases:
            request = prompt.request(case)
            try:
                client.provider.payload(request)
            except InputError as error:
                raise InputError(f'case "{case.id}": ' + error.cause, place=case.place(), fix=error.fix) from None
            trials += [(case, repeat) for repeat in range(repeats)]
            requests += [request, *(replace(request, repeat=repeat) for repeat in range(1, repeats))]
    warnings = [*_suite_warnings(suites)]
    shown = {
        name
        for suite in suites
        for name in prompts.by_suite[suite.name].placeholders & {"expected", suite.answer_field}
    }
    warnings += [f"the prompt holds {{{name}}}, so the model is shown the answer." for name in sorted(shown)]
    return Plan(suites, prompts, trials, client, requests, warnings=warnings)


def plan_checks(
    suites: Sequence[Suite], prompts: Prompts, replies: Sequence[Sequence[Reply]], warnings: list[str]
) -> Plan:
    for suite in suites:
        _refuse_misspellings(suite, prompts.by_suite[suite.name].placeholders)
    cases = [case for suite in suites for case in suite.cases]
    trials = [(case, repeat) for case, each in zip(cases, replies, strict=True) for repeat in range(len(each))]
    flat = [reply for each in replies for reply in each]
    return Plan(suites, prompts, trials, replies=flat, warnings=[*_suite_warnings(suites), *warnings])


def _suite_warnings(suites: Sequence[Suite]) -> Iterator[str]:
    yield from (warning for suite in suites for warning in suite.warnings)
    cases = [case for suite in suites for case in suite.cases]
    yield from look_alikes("category", (case.category for case in cases))
    yield from look_alikes("tags", (tag for case in cases for tag in case.tags))


def _refuse_misspellings(suite: Suite, used: set[str]) -> None:
    first = {name: case for case in reversed(suite.cases) for name in case.extras}
    for name, case in first.items():
        if name in used or any(name in check.fields_read for own in suite.cases for check in own.checks):
            continue
        cause = f'case "{case.id}" has a field "{name}", which nothing uses.'
        if name in _KEYS_OF_CHECKS and not any(isinstance(check, FunctionCheck) for check in case.checks):
            fix = "write checks as in checks: [{contains: refund, negate: true}]. Otherwise rename it."
            raise InputError(cause, place=case.place(), fix=fix)
        if close := nearest(name, _WEIGHTY_KEYS):
            raise InputError(cause, place=case.place(), fix=f'did you mean "{close}"? Otherwise rename it.')
