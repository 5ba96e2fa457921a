"""Everything that a run will ask and check, found sound before the first call."""

import asyncio
import copy
import hashlib
import json
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from textgauge.data.cells import look_alikes
from textgauge.errors import InputError, nearest
from textgauge.grouping import grouped
from textgauge.messages import Option
from textgauge.models.budget import Usage, stand_in
from textgauge.models.chat import Options, Provider, Request, assistant_message
from textgauge.models.client import Batch, Client
from textgauge.suites.case import Case, Suite
from textgauge.suites.checks.base import Check, Judging
from textgauge.suites.checks.function import FunctionCheck
from textgauge.suites.checks.limits import Cost
from textgauge.suites.conversation import Conversation
from textgauge.suites.dialogue import Calls, Dialogue, DryRunCalls, RealCalls
from textgauge.suites.messages import user_message
from textgauge.suites.prompts import Prompts
from textgauge.suites.results import trials_of
from textgauge.suites.tool_runs import ToolRunner

# A misspelling of one of these would otherwise pass for a field of the user's own, and weaken the suite unseen.
_GUARDED_KEYS = (
    *("expected", "checks", "critical", "history", "category", "tags", "evaluation_type", "tolerance"),
    *("max_latency", "max_cost", "tool_results", "max_steps", "simulated_user"),
)
# On a case, these would do nothing.
_KEYS_OF_CHECKS = ("negate", "ignore_case", "contains", "regex", "assert", "never_calls")

_HELLO, _ANSWER = user_message("Hello."), assistant_message("Hello.")
_ASKED_AT_ONCE = 4096  # requests and replies take more memory than the records that are kept of them

Finished: TypeAlias = list[tuple[int, Conversation]]  # each with the index of its trial


@dataclass(frozen=True)
class Plan:
    """`trials` are the cases with the number of each repeat. The client is asked each, or else it is `recorded`."""

    suites: Sequence[Suite]
    prompts: Prompts
    trials: Sequence[tuple[Case, int]]
    client: Client | None = None
    recorded: Sequence[Conversation] = ()
    users: Mapping[int, Client] = field(default_factory=dict)  # that play simulated users, by the id of the model
    warnings: list[str] = field(default_factory=list)
    prepared: dict[Case, Request] = field(default_factory=dict)  # requests that need not be made up again

    @cached_property
    def cases(self) -> list[Case]:
        return [case for suite in self.suites for case in suite.cases]

    def __post_init__(self) -> None:
        if self.prices.input_price is not None:
            return
        may_report_cost = self.client is None or self.client.provider.is_application
        for case in self.cases:
            for check in (check for check in case.all_checks if isinstance(check, Cost)):
                if check.is_shorthand or not may_report_cost:
                    fix = "give a model with input_price=X,output_price=Y, each for a million tokens"
                    fix += ", or write {cost: {max: X}} for a cost that the reply reports." if may_report_cost else "."
                    cause = f'case "{case.id}" has a {check.kind if check.is_shorthand else "cost check"}'
                    raise InputError(f"{cause}, but no prices are known.", place=case.place(), fix=fix)

    @cached_property
    def runs_tools(self) -> bool:
        return self.client is not None and any(any(map(callable, case.toolbox.results.values())) for case in self.cases)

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
        return [path for path in (*of_suites, *(prompt.path for prompt in self.prompts.by_suite.values())) if path]

    def request(self, case: Case, repeat: int = 0) -> Request:
        """The first of a case. An application that takes no tools brings its own."""
        if not repeat and (request := self.prepared.pop(case, None)):
            return request
        provider = self.client.provider if self.client else None
        has_own_tools = provider is not None and provider.is_application and not provider.takes_tools
        return self.prompts.by_suite[case.suite].request(case, repeat, () if has_own_tools else None)

    def arrivals(self, tools: ToolRunner) -> Generator[Finished, None, None]:
        if self.client is None:
            yield list(enumerate(self.recorded))
            return
        single, several = self._by_calls()
        for start in range(0, len(single), _ASKED_AT_ONCE):
            indices = single[start : start + _ASKED_AT_ONCE]
            with closing(self.client.stream([self.request(*self.trials[index]) for index in indices])) as stream:
                for arrivals in stream:
                    yield [(indices[at], Conversation(reply)) for at, reply in arrivals]
        if several:
            users = {key: client.session() for key, client in self.users.items()}
            with closing(RealCalls(self.client.session(), users, tools)) as calls:
                yield from Batch(several, partial(self._hold, calls), self.client.policy.concurrency).results()

    def _by_calls(self) -> tuple[list[int], list[int]]:
        """The indices of the trials that take one call, and of those that may take several."""
        by_kind = grouped((case.may_take_several_calls, index) for index, (case, _) in enumerate(self.trials))
        return by_kind.get(False, []), by_kind.get(True, [])

    async def _hold(self, calls: Calls, index: int, stop: asyncio.Event) -> Finished:
        return [(index, await Dialogue(*self.trials[index], self.request, calls, stop).held())]

    def estimate(self, tools: ToolRunner) -> Usage:
        """What the model, simulated users and judges would take. A reply that is not known yet has a stand-in."""
        usage, expected = (
            self._estimate_calls(self.client, tools) if self.client else (Usage(), list(enumerate(self.recorded)))
        )
        judges = judge_checks(self.cases)
        asked = (trials_of(self.trials[index][0], conversation) for index, conversation in expected if judges)
        by_check = grouped((check, step.trial) for steps in asked for step in steps for check in step.checks)
        for check, (judging, _) in judges.items():
            usage += judging.metric.estimate(judging.jobs(by_check.get(check, [])))
        return usage

    def _estimate_calls(self, client: Client, tools: ToolRunner) -> tuple[Usage, Finished]:
        single, several = self._by_calls()
        usage, known = client.foresee([self.request(*self.trials[index]) for index in single])
        length = usage.output_tokens // max(usage.calls, 1)
        expected = [
            (index, Conversation(known.get(at) or replace(stand_in(length, index), context="x")))
            for at, index in enumerate(single)
        ]
        if not several:
            return usage, expected
        users = {key: user.session(calling=False) for key, user in self.users.items()}
        calls = DryRunCalls(client.session(calling=False), users, tools)
        expected += chain.from_iterable(Batch(several, partial(self._hold, calls), 1).results())
        return usage + calls.usage, expected

    @property
    def most_calls(self) -> int:
        """Of the model and the simulated users, if nothing is cached and every limit is reached."""
        return sum(_most_calls(case) for case, _ in self.trials)


def judge_checks(cases: Iterable[Case]) -> dict[Check, tuple[Judging, Case]]:
    """The checks that ask a model, each with its first case."""
    first: dict[Check, Case] = {}
    for case in cases:
        for check in case.all_checks:
            first.setdefault(check, case)
    return {check: (judging, case) for check, case in first.items() if (judging := check.judging)}


def _most_calls(case: Case) -> int:
    steps = case.toolbox.max_steps if case.toolbox.results else 1
    if case.script is None:
        return steps
    scripted = len(case.script.turns)
    turns = case.script.user.max_turns if case.script.user else scripted
    return steps * turns + turns - scripted


def plan_calls(suites: Sequence[Suite], prompts: Prompts, client: Client, repeats: int) -> Plan:
    for suite in suites:
        _refuse_misspellings(suite, prompts.by_suite[suite.name].placeholders | client.provider.fields_sent)
    cases = [case for suite in suites for case in suite.cases]
    warnings = [*_suite_warnings(suites)]
    shown = {
        name
        for suite in suites
        for name in prompts.by_suite[suite.name].placeholders & {"expected", suite.answer_field}
    }
    warnings += [f"the prompt holds {{{name}}}, so the model is shown the answer." for name in sorted(shown)]
    trials = [(case, repeat) for case in cases for repeat in range(repeats)]
    plan = Plan(suites, prompts, trials, client, users=_user_clients(cases, client), warnings=warnings)
    for case in cases:
        request = plan.request(case if case.script is None else case.opened_by(_HELLO))
        is_kept = len(plan.prepared) < _ASKED_AT_ONCE and case.input is not None
        _try_out(request, case, client, is_kept=is_kept)
        if is_kept:
            plan.prepared[case] = request
    return plan


def _try_out(request: Request, case: Case, client: Client, *, is_kept: bool) -> None:
    """Whether the model can be sent the case's first request, and a later one."""
    try:
        if request.tools and not client.provider.takes_tools:
            raise InputError(f"{client.signature} cannot be given tools.", fix="use a model that calls tools.")
        if is_kept:
            client.prepare(request)
        else:
            client.provider.payload(request)
        if case.may_take_several_calls and _most_calls(case) > 1 and (case.script or client.provider.takes_tools):
            client.provider.payload(replace(request, messages=[*request.messages, _ANSWER, _HELLO], data=None))
    except InputError as error:
        raise InputError(f'case "{case.id}": ' + error.cause, place=case.place(), fix=error.fix) from None


def _user_clients(cases: Iterable[Case], system: Client) -> dict[int, Client]:
    """Cases that name the same model share a client, and so its limits."""
    clients: dict[int, Client] = {}
    by_name: dict[str | int, Client] = {}
    for case in cases:
        if not (user := case.script and case.script.user):
            continue
        if user.model is None:
            fix = 'give it a "model", or name a judge with ' + Option("judge", "MODEL") + "."
            raise InputError(
                f'case "{case.id}" has a simulated user, but no model to play it.', place=case.place(), fix=fix
            )
        name = user.model if isinstance(user.model, str) else id(user.model)
        # The project's judge closes its provider after each batch, while conversations still go on.
        model = copy.copy(user.model) if isinstance(user.model, Provider) else user.model
        try:
            clients[id(user.model)] = by_name[name] = by_name.get(name) or Client(model, budget=system.budget)
        except InputError as error:
            cause = f'the simulated user of case "{case.id}": ' + error.cause
            raise InputError(cause, place=case.place(), fix=error.fix) from None
    return clients


def plan_checks(
    suites: Sequence[Suite], prompts: Prompts, recorded: Sequence[Sequence[Conversation]], warnings: list[str]
) -> Plan:
    """`recorded` has the repeats of each case."""
    for suite in suites:
        _refuse_misspellings(suite, prompts.by_suite[suite.name].placeholders)
    cases = [case for suite in suites for case in suite.cases]
    trials = [(case, repeat) for case, repeats in zip(cases, recorded, strict=True) for repeat in range(len(repeats))]
    flat = list(chain.from_iterable(recorded))
    return Plan(suites, prompts, trials, recorded=flat, warnings=[*_suite_warnings(suites), *warnings])


def _suite_warnings(suites: Sequence[Suite]) -> Iterator[str]:
    yield from (warning for suite in suites for warning in suite.warnings)
    cases = [case for suite in suites for case in suite.cases]
    yield from look_alikes("category", (case.category for case in cases))
    yield from look_alikes("tags", (tag for case in cases for tag in case.tags))


def _refuse_misspellings(suite: Suite, used: set[str]) -> None:
    first = {name: case for case in reversed(suite.cases) for name in case.extras}
    checks = {check for case in suite.cases for check in case.all_checks} if first else ()
    for name, case in first.items():
        if name in used or any(name in check.fields_read for check in checks):
            continue
        cause = f'case "{case.id}" has a field "{name}", which nothing uses.'
        if name in _KEYS_OF_CHECKS and not any(isinstance(check, FunctionCheck) for check in case.checks):
            fix = "write checks as in checks: [{contains: refund, negate: true}]. Otherwise rename it."
            raise InputError(cause, place=case.place(), fix=fix)
        if close := nearest(name, _GUARDED_KEYS):
            raise InputError(cause, place=case.place(), fix=f'did you mean "{close}"? Otherwise rename it.')
