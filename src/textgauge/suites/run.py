"""A finished run, as Python sees it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textgauge.core.to_json import jsonable, write_number
from textgauge.errors import shown
from textgauge.suites.results import Record
from textgauge.suites.stored import Stored, write_baseline

_LISTED = 20


@dataclass(frozen=True, repr=False)
class SuiteRun:
    """`report` is the content of report.json, and `cases` has the lines of cases.jsonl."""

    report: dict[str, Any]
    cases: Sequence[Record]
    _stored: Stored
    folder: Path | None

    @property
    def passed(self) -> bool:
        """Whether the gate passed."""
        return bool(self.report["gate"]["passed"])

    @property
    def warnings(self) -> list[str]:
        return list(self.report["warnings"])

    def save_baseline(self, path: str | Path) -> None:
        write_baseline(path, self._stored)

    def assert_passed(self) -> None:
        """Raise `AssertionError`, with the cases at fault, unless the gate passed."""
        __tracebackhide__ = True  # pytest then shows the user's own line
        if not self.passed:
            raise AssertionError("\n".join([repr(self), *self._faults()]))

    def to_dict(self) -> dict[str, Any]:
        return dict(jsonable(self.report))

    def __repr__(self) -> str:
        lines = []
        for name, each in self.report["summary"].items():
            notes = (
                [f"95% interval {' to '.join(write_number(x, 3) for x in each['interval'])}"]
                if each["interval"]
                else []
            )
            notes += [f"{each['errors']} in error"] if each["errors"] else []
            lines.append(f"{name}: {each['passed']} of {each['total']} passed ({', '.join(notes)})")
        reasons = self.report["gate"]["reasons"]
        return "\n".join([*lines, f"The gate failed: {'; '.join(reasons)}" if reasons else "The gate passed."])

    def _faults(self) -> Iterator[str]:
        baseline, failures = self.report["baseline"], self.report["failures"]
        new = {(each["suite"], each["id"]) for each in baseline["newly_failing"]} if baseline else set()
        faults = [*self.report["errors"], *sorted(failures, key=lambda each: (each["suite"], each["id"]) not in new)]
        for each in faults[:_LISTED]:
            yield f"  {each['suite']}/{each['id']}: {each['reason']}; the output was {shown(each['actual'], 200)}"
        if len(faults) > _LISTED:
            yield f"  and {len(faults) - _LISTED} more"
