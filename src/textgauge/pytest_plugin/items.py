"""A project or a suite file as pytest's collector, and each of its cases in each cell as an item."""

import os
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from textgauge.errors import ScoreWarning, TextgaugeError
from textgauge.grouping import grouped
from textgauge.pytest_plugin.asking import GATE, Finding, Findings, findings_of, in_flags, item_key, once
from textgauge.render.escaping import one_line, printable
from textgauge.suites.case import Case
from textgauge.suites.cells import Cell, named_model
from textgauge.suites.gate import has_own_verdict
from textgauge.suites.matrix import label_of
from textgauge.suites.preparing import cells_in, prepare_settings, refuse_command_keys
from textgauge.suites.project import Project, find_project


def collector_of(path: Path, parent: pytest.Collector, *, is_project: bool) -> "CaseFile | None":
    """A suite runs under the nearest project above it. With none, and no model, it is not ours to collect."""
    project = path if is_project else next(filter(None, map(find_project, path.parents)), None)
    if project is None and not parent.config.getoption("textgauge_model"):
        return None
    if path.is_dir() and not (project and lists(project, path)):
        return None
    if not parent.config.pluginmanager.has_plugin(_Durations.name):
        parent.config.pluginmanager.register(_Durations(), _Durations.name)
    return CaseFile.from_parent(parent, path=path, project=project)


def lists(project: Path, path: Path) -> bool:
    """Whether the path is among the project's suites."""
    try:
        suites = Project.read(project).settings.get("suites", ())
    except TextgaugeError:
        return False  # a broken project must not fail a pytest that only passes by
    return any(path.resolve().is_relative_to(Path(suite).resolve()) for suite in suites)


class CaseFile(pytest.File):
    """A project file, a suite, or a folder of suites."""

    def __init__(self, *, project: Path | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.project = project

    @cached_property
    def _settings(self) -> dict[str, Any]:
        option = self.config.option
        given = {
            "suites": None if self.path == self.project else [os.path.relpath(self.path)],
            "models": option.textgauge_model and list(map(named_model, option.textgauge_model)),
            "prompts": option.textgauge_prompt,
            "judge": option.textgauge_judge,
            "send_key": option.textgauge_send_key,
        }
        if self.project:
            return Project.read(os.path.relpath(self.project)).overridden(given)
        return {key: value for key, value in given.items() if value}

    @cached_property
    def _cells(self) -> list[Cell]:
        return cells_in(self._settings)

    def collect(self) -> Iterator[pytest.Item]:
        try:
            refuse_command_keys(self._settings, ("write_batch", "batch_results"))
            runners = prepare_settings(self._settings, self._cells).runners
        except TextgaugeError as error:
            raise self.CollectError(printable(in_flags(error.message))) from None
        for cell, runner in enumerate(runners):
            ending = f"[{label_of(runner)}]" if len(runners) > 1 else ""
            for case in (case for suite in runner.plan.suites for case in suite.cases):
                name = f"{case.suite}/{case.id}" if self.path == self.project or self.path.is_dir() else case.id
                yield CaseItem.from_parent(self, name=one_line(name + ending), cell=cell, case=case)
            if has_own_verdict(runner.gate.min_pass_rate, runner.gate.max_errors, runner.baseline is not None):
                yield CaseItem.from_parent(self, name=one_line(f"textgauge {GATE}{ending}"), cell=cell, case=None)

    @cached_property
    def findings(self) -> Findings:
        findings = once(self.config, str(self.path), self._ask)
        for warning in findings.warnings:
            self.warn(ScoreWarning(warning))
        return findings

    def _ask(self) -> Findings:
        """The selected cases, all at once. A gate that is selected by itself needs all of its cell's."""
        items = (item for item in self.session.items if isinstance(item, CaseItem) and item.path == self.path)
        by_cell = dict(sorted(grouped((item.cell, item.case) for item in items).items()))
        cells = [
            replace(self._cells[cell], cases={(case.suite, case.id) for case in cases if case} or None)
            for cell, cases in by_cell.items()
        ]
        gated = [cell for cell, cases in by_cell.items() if None in cases]
        settings = self._settings if gated else self._settings | {"baseline": None, "max_regressions": None}
        return findings_of(prepare_settings(settings, cells), list(by_cell), gated)


class CaseItem(pytest.Item):
    """A case in a cell, or with no case the cell's gate. `-k` also matches a case's tags and category."""

    def __init__(self, *, cell: int, case: Case | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cell, self.case = cell, case
        self.finding: Finding | None = None
        self.add_marker("textgauge")
        if case:
            self.extra_keyword_matches.update([case.suite, case.category, *case.tags])

    def setup(self) -> None:
        """A case that could not be checked is an error to pytest too, and not a failure."""
        assert isinstance(self.parent, CaseFile)
        if self.parent._settings.get("dry_run"):
            pytest.skip("the project file asks for a dry run")
        found = self.parent.findings.by_item
        names = (self.case.suite, self.case.id) if self.case else (GATE,)
        self.finding = found.get(item_key(self.cell, *names)) or found.get(item_key(self.cell)) or found[""]
        if self.finding.status == "error":
            pytest.fail(printable(self.finding.text), pytrace=False)

    def runtest(self) -> None:
        assert self.finding
        if self.finding.status == "tolerated":
            pytest.xfail("the gate tolerates it: " + one_line(self.finding.text.partition("\n")[0]))
        if self.finding.status == "failed":
            pytest.fail(printable(self.finding.text), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class _Durations:
    """The first item waits for all the calls. Reports give each the time of its own replies instead."""

    name = "textgauge-durations"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if isinstance(item, CaseItem) and item.finding:
            report.duration = item.finding.seconds if report.when == "call" else 0.0
