"""The worst examples of `--task rag`, with the stage that is at fault."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, get_args

from textgauge.render.blocks import Cell, Number, Table, preview
from textgauge.scoring.chunks import System
from textgauge.scoring.rag_faults import Faults, Stage

if TYPE_CHECKING:
    from textgauge.reports.scores.tasks import WorstPart, WorstRecord


def faults_report(faults: Mapping[str, Faults], systems: Mapping[str, System]) -> Iterator[Table]:
    for name, found in faults.items():
        if not found.worst:
            continue
        rows: list[list[Cell]] = [
            [str(fault.label), Number(fault.value, True), fault.stage, preview(fault.response.text), fault.reason]
            for fault in found.worst
        ]
        counts = ", ".join(f"{stage} {found.counts[stage]}" for stage in get_args(Stage) if stage in found.counts)
        title = "The worst examples" + (f" of {name}" if len(faults) > 1 else "") + ", by their mean score ×100"
        columns = [systems[name].places.noun, "score", "at fault", "response", "why"]
        yield Table(title, columns, rows, [f"At fault over all examples: {counts}."])


def faults_data(faults: Mapping[str, Faults]) -> "WorstPart":
    worst: dict[str, list[WorstRecord]] = {
        name: [
            {"label": fault.label, "value": fault.value, "fault": fault.stage, "reason": fault.reason}
            for fault in found.worst
        ]
        for name, found in faults.items()
    }
    counts = {name: {stage: found.counts.get(stage, 0) for stage in get_args(Stage)} for name, found in faults.items()}
    return {"worst": worst, "faults": counts}
