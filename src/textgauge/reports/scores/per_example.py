"""Each example's scores as flat records."""

from collections.abc import Iterator, Mapping

from textgauge.render.records import Record
from textgauge.scoring.chunks import System
from textgauge.scoring.evaluation import Evaluation


def example_records(systems: Mapping[str, System], evaluations: Mapping[str, Evaluation]) -> Iterator[Record]:
    """A record per system and example: who and which, the scores under their specs, the slices, then the texts."""
    for name, evaluation in evaluations.items():
        system = systems[name]
        examples = system.examples(next(iter(evaluation.values())).metric.traits.kind)
        for index in range(evaluation.n):
            record = {"system": name, system.places.noun: system.places.label(index)}
            for spec, score in evaluation.items():
                record[spec] = score.per_example[index]
                if reason := score.statistics.rows.unscored.get(index):
                    record[f"{spec} unscored"] = reason
            last = {"prediction": examples.predictions[index], "format": "textgauge.examples/1"}
            if examples.references is not None:
                last = {"reference": examples.references[index], **last}
            for field, column in (system.by or {}).items():
                record[f"by {field}" if field in record or field in last else field] = column[index]
            yield record | last
