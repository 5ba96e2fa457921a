"""The step under the command, the Python functions and the pytest plug-in: from their arguments to runners."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.core.options import options_of
from textgauge.core.score import check_whole
from textgauge.errors import InputError, first_few, shown
from textgauge.models.budget import Budget
from textgauge.models.client import Client
from textgauge.models.policy import Policy
from textgauge.models.spec import option_advice
from textgauge.suites.case import Suite
from textgauge.suites.cells import AnyModel, Cell, ProjectModel, cells_of, provider_for
from textgauge.suites.files import EncodingChoice, Files
from textgauge.suites.gate import Gate
from textgauge.suites.loading import Source, load_suites, select
from textgauge.suites.matrix import Matrix, MatrixRunner, label_of, stored_cells
from textgauge.suites.pairings import Pairings, SendKey
from textgauge.suites.plan import Plan, plan_calls, plan_checks
from textgauge.suites.project import Scope
from textgauge.suites.prompts import load_prompts
from textgauge.suites.recorded import Outputs, recorded_replies
from textgauge.suites.results import Key
from textgauge.suites.runner import Runner, SuiteRun
from textgauge.suites.stored import Filters, Stored, counterpart

Baseline: TypeAlias = str | Path | SuiteRun | Matrix | None

OPTIONS = (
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
# The keys of a project file that say what becomes of a result, each with what a Python caller does instead.
FOR_THE_RESULT = {
    "save_baseline": "call save_baseline(path) on the result.",
    "accept": "call save_baseline(path, accept=True) on the result.",
    **dict.fromkeys(
        ("dry_run", "junit", "markdown", "format", "output", "digits", "write_batch", "batch_results"),
        "only the command `textgauge run` has it.",
    ),
}


def refuse_command_keys(settings: Mapping[str, Any], keys: Iterable[str]) -> None:
    """For keys that would spare calls: another front end must not make those calls all the same."""
    if key := next(filter(settings.get, keys), None):
        raise InputError(f"the project file sets {key}.", fix=FOR_THE_RESULT[key])


def cells_in(settings: Mapping[str, Any]) -> list[Cell]:
    return cells_of(settings.get("models"), settings.get("prompts"))


def prepare_settings(settings: Mapping[str, Any], cells: Sequence[Cell] | None = None) -> MatrixRunner:
    """From the keys of a project file, for all their cells or for these."""
    options = {key: value for key, value in settings.items() if key not in (*FOR_THE_RESULT, "models", "prompts")}
    if not (suites := options.pop("suites", None)):
        fix = "name a file or a folder, or list them under suites in textgauge.yaml. `textgauge init` writes one."
        raise InputError("no suite was named.", fix=fix)
    return prepare_cells(suites, cells or cells_in(settings), **options)


def prepare_cells(
    suites: Source | Iterable[Source],
    cells: Sequence[Cell],
    *,
    judge: AnyModel | Sequence[AnyModel] | None = None,
    outputs: Outputs | None = None,
    encoding: EncodingChoice = None,
    sheet: str | None = None,
    tags: str | Iterable[str] | None = None,
    categories: str | Iterable[str] | None = None,
    repeats: int = 1,
    baseline: Baseline = None,
    results: str | Path | None = None,
    resume: bool | None = None,
    send_key: SendKey = None,
    scope: Scope = Scope(),  # noqa: B008
    **limits: Any,
) -> MatrixRunner:
    """Read and check everything, for every cell. No call is made and nothing is written."""
    budget, gate = _limits(limits)
    _check_path(outputs, "outputs", Mapping, "a path, or a mapping from ids to outputs")
    _check_path(baseline, "baseline", SuiteRun | Matrix, "a path, or an earlier run")
    _check_path(results, "results", Path, "a folder")
    repeats = check_whole(repeats, "repeats", 1)
    if cells[0].model is not None and outputs is not None:
        raise InputError("there are both a model and recorded outputs.", fix="give one of them.")
    if cells[0].model is None and repeats > 1:
        raise InputError("recorded outputs cannot be repeated.", place="repeats", fix="leave it out, or name a model.")
    others = (*(cell.prompt for cell in cells), outputs, results)
    planner = _Planner(
        suites=list(suites) if isinstance(suites, Iterator) else suites,
        other_files=[Path(path) for path in others if isinstance(path, str | os.PathLike) and os.path.exists(path)],  # noqa: PTH110
        files=Files(encoding, sheet),
        judges=list(judge) if isinstance(judge, Sequence) and not isinstance(judge, str) else [judge] if judge else [],
        filters={"tags": _names(tags), "categories": _names(categories)},
        outputs=outputs,
        repeats=repeats,
        budget=budget,
        pairings=Pairings(send_key, scope.given_files),
    )
    plans = list(map(planner.plan, cells))
    planner.files.check_encodings()
    known = _entries_of(baseline)
    entries = [_entry_for(known, cell, plan) for cell, (plan, _) in zip(cells, plans, strict=True)]
    if known and not any(entries):
        cause = f"it has no entry for this model and prompt, only for {first_few((entry.label for entry in known), 8)}."
        raise InputError(cause, place=known[0].name, fix="run one of those, or save the baseline again.")
    folder, runners, warnings = None if results is None else Path(results), [], []
    for cell, (plan, left_out), entry in zip(cells, plans, entries, strict=True):
        if entry and scope.some_suites:
            loaded = {suite.name for suite in plan.suites} | {suite for suite, _ in left_out}
            left_out += [key for key in entry.outcomes if key[0] not in loaded]
        own_gate = replace(gate, max_regressions=None) if known and not entry else gate
        runners.append(
            Runner(plan, budget, own_gate, entry, folder, resume, planner.filters, left_out, cell.model_name)
        )
        if known and not entry:
            warnings.append(f"{known[0].name} has no entry for {label_of(runners[-1])}, so it is gated without one.")
    return MatrixRunner(runners, warnings)


@dataclass(frozen=True, kw_only=True)
class _Planner:
    """What the cells have in common."""

    suites: Source | Iterable[Source]
    other_files: Sequence[Path]  # which may lie in a folder of suites
    files: Files
    judges: Sequence[AnyModel]
    filters: Filters
    outputs: Outputs | None
    repeats: int
    budget: Budget
    pairings: Pairings

    def plan(self, cell: Cell) -> tuple[Plan, list[Key]]:
        """With the cases that are left out. The suites are loaded anew, since checks gather a run's warnings."""
        judges = [model.provider() if isinstance(model, ProjectModel) else model for model in self.judges]
        judge: Any = judges[0] if len(judges) == 1 and isinstance(judges[0], str) else tuple(judges) or None
        loaded = load_suites(self.suites, self.other_files, self.files, judge)
        chosen = _of_cell(select(loaded, **self.filters), cell)
        selected = {case for suite in chosen for case in suite.cases}
        left_out = [(case.suite, case.id) for suite in loaded for case in suite.cases if case not in selected]
        prompts = load_prompts(cell.prompt, chosen, self.files)
        if cell.prompt_name:
            prompts = replace(prompts, version=cell.prompt_name)
        if cell.model is None:
            replies, warnings = recorded_replies(self.outputs, chosen, self.files)
            prompts = replace(prompts, version="recorded") if cell.prompt is None else prompts
            plan = plan_checks(chosen, prompts, replies, [] if left_out or any(self.filters.values()) else warnings)
        else:
            plan = plan_calls(chosen, prompts, Client(provider_for(cell.model), budget=self.budget), self.repeats)
        self.pairings.check(plan, cell.model, self.judges, self.outputs)
        return plan, left_out


def _of_cell(suites: list[Suite], cell: Cell) -> list[Suite]:
    if (wanted := cell.cases) is None:
        return suites
    chosen = (
        replace(suite, cases=[case for case in suite.cases if (suite.name, case.id) in wanted]) for suite in suites
    )
    return [suite for suite in chosen if suite.cases]


def _entries_of(baseline: Baseline) -> list[Stored]:
    if isinstance(baseline, SuiteRun):
        return [baseline._stored]
    if isinstance(baseline, Matrix):
        return [run._stored for run in baseline.runs.values()]
    return [] if baseline is None else stored_cells(baseline)


def _entry_for(known: Sequence[Stored], cell: Cell, plan: Plan) -> Stored | None:
    return counterpart(known, Stored("", plan.prompts.version, plan.model, 1, {}, model_name=cell.model_name))


def _limits(given: dict[str, Any]) -> tuple[Budget, Gate]:
    of_policy, of_gate = options_of(Policy).keys(), options_of(Gate).keys()
    if unknown := given.keys() - of_policy - of_gate:
        name = min(unknown)
        fix = FOR_THE_RESULT.get(name) or option_advice(name, [*OPTIONS, *of_policy, *of_gate])
        raise InputError(f'there is no option "{name}".', fix=fix)
    policy, gate = ({key: given[key] for key in keys if given.get(key) is not None} for keys in (of_policy, of_gate))
    return Budget(Policy(**policy)), Gate(**gate)


def _check_path(value: object, name: str, other: Any, wanted: str) -> None:
    if value is not None and not isinstance(value, (str, os.PathLike, other)):
        raise InputError(f"{shown(value)} cannot be used.", place=name, fix=f"give {wanted}.")


def _names(given: str | Iterable[str] | None) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [] if given is None else [str(given)]
