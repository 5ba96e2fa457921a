"""Each example's scores as flat records."""

from collections.abc import Iterator, Mapping

from textgauge.render.records import Record
from textgauge.scoring.chunks import System
from textgauge.scoring.evaluation import Evaluation


def example_records(systems: Mapping[str, System], evaluations: Mapping[str, Evaluation]) -> Iterator[Record]:
    """A record per system and example: who and which, the scores under their specs, slices, kept columns, texts."""
    for name, evaluation in evaluations.items():
        system = systems[name]
        kinds = [score.metric.traits.kind for score in evaluation.values()]
        kind = next((kind for kind in kinds if kind.column is None), kinds[0])
        examples = system.examples(kind)
        own = [(spec, score.per_example, score.statistics.rows) for spec, score in evaluation.items()]
        places, slices = system.places, (system.by or {}).items()
        outputs = examples.predictions if kind.column is None else examples.outputs
        texts = {"prediction": outputs} if outputs else {}
        if examples.references is not None:
            texts = {"reference": examples.references, **texts}
        origin: dict[str, object] = {"system": system.run.system if system.run else name}
        if system.test_set is not None:
            origin["set"] = system.test_set
        if system.run:
            origin["run"] = system.run.name
        for index in range(evaluation.n):
            record = {**origin, places.noun: places.label(index)}
            for spec, values, rows in own:
                record[spec] = values[index]
                if reason := rows.unscored.get(index):
                    record[f"{spec} unscored"] = reason
                if response := rows.checked.get(index):
                    record[f"{spec} claims"] = [claim.to_dict() for claim in response.claims]
                    if outputs and response.text != outputs[index]:  # the places are in the answer, not the reasoning
                        record[f"{spec} response"] = response.text
            for field, column in slices:
                is_taken = field in record or field in texts or field == "format"
                record[f"by {field}" if is_taken else field] = column[index]
            for field, column in system.kept.items():
                is_taken = field in record or field in texts or field == "format"
                record[f"kept {field}" if is_taken else field] = column[index]
            for role, column in texts.items():
                record[role] = column[index]
            record["format"] = "textgauge.examples/1"
            yield record
