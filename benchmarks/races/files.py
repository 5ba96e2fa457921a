"""A million WMT pairs under BLEU from each format, as whole commands, beside the least that reading could cost.

The bare loop feeds the same file in chunks to `metric.statistics`, and checks nothing. FILE_PAIRS sets the size.
"""

import csv
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

import textgauge as tg
from benchmarks.harness import Peer, Race, measured_command
from tests.shared import lines

MOST_TIMES_THE_LOOP = 1.5  # in processor time, on one thread
LEAST_GAIN_FROM_TWO_CORES = 1.5
MOST_MEGABYTES = 200

_CHUNK = 16_384

Pairs = tuple[list[str], list[str]]


def _batches(rows: Iterable) -> Iterator[list]:
    rows = iter(rows)
    while batch := list(islice(rows, _CHUNK)):
        yield batch


def _text(path: Path) -> Iterator[Pairs]:
    with path.open(encoding="utf-8") as ours, path.with_name("reference.txt").open(encoding="utf-8") as theirs:
        for predictions, references in zip(_batches(ours), _batches(theirs), strict=True):
            yield [line[:-1] for line in predictions], [line[:-1] for line in references]


def _json_lines(path: Path) -> Iterator[Pairs]:
    with path.open("rb") as file:
        for rows in _batches(map(orjson.loads, file)):
            yield [row["prediction"] for row in rows], [row["reference"] for row in rows]


def _csv(path: Path) -> Iterator[Pairs]:
    with path.open(encoding="utf-8", newline="") as file:
        for rows in _batches(islice(csv.reader(file), 1, None)):
            yield [row[0] for row in rows], [row[1] for row in rows]


def _parquet(path: Path) -> Iterator[Pairs]:
    for batch in pq.ParquetFile(path).iter_batches(_CHUNK, columns=["prediction", "reference"], use_threads=False):
        yield batch[0].to_pylist(), batch[1].to_pylist()


_READERS = {
    "pairs.txt": _text,
    "pairs.jsonl": _json_lines,
    "ids.jsonl": _json_lines,
    "pairs.csv": _csv,
    "pairs.parquet": _parquet,
}


def write_files(folder: Path, size: int) -> Pairs:
    sides = (lines(f"translation/wmt22.en-de/{name}") for name in ("systems/Online-W.txt", "ref.A.txt"))
    predictions, references = (list(islice(cycle(side), size)) for side in sides)
    for name, texts in (("pairs.txt", predictions), ("reference.txt", references)):
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(f"{text}\n" for text in texts)
    with (folder / "pairs.jsonl").open("wb") as plain, (folder / "ids.jsonl").open("wb") as with_ids:
        for number, (prediction, reference) in enumerate(zip(predictions, references, strict=True)):
            row = {"prediction": prediction, "reference": reference}
            plain.write(orjson.dumps(row) + b"\n")
            with_ids.write(orjson.dumps({"id": f"segment-{number}", **row}) + b"\n")
    with (folder / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("prediction", "reference"), *zip(predictions, references, strict=True)])
    # The texts repeat, as a real file's would not, so a dictionary of them would flatter Parquet.
    table = pa.table({"prediction": predictions, "reference": references})
    pq.write_table(table, folder / "pairs.parquet", use_dictionary=False, row_group_size=100_000)
    return predictions, references


def _bare_loop(read: Callable[[Path], Iterator[Pairs]], path: Path) -> list[float]:
    metric = tg.metric("bleu")
    totals = sum(metric.statistics(*pairs, threads=1).rows.values.sum(axis=0) for pairs in read(path))
    return metric.aggregate(totals.reshape(1, -1).astype(float))["value"].tolist()


def _processor_time() -> float:
    """Of this process and of the commands that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@dataclass
class Command:
    path: Path
    megabytes: float = 0  # at the peak

    def run(self, threads: int) -> list[float]:
        references = ["-r", self.path.with_name("reference.txt")] if self.path.suffix == ".txt" else []
        printed, _, megabytes = measured_command(
            "score", self.path, *references, "-m", "bleu", "-f", "json", "--threads", threads
        )
        self.megabytes = max(self.megabytes, megabytes)
        return [json.loads(printed)["systems"][0]["scores"]["bleu"]["value"]]


def races() -> Iterator[Race]:
    size = int(os.environ.get("FILE_PAIRS", 1_000_000))
    with tempfile.TemporaryDirectory() as folder:
        pairs = write_files(Path(folder), size)
        in_memory = Peer("the call on lists", lambda: [tg.score("bleu", *pairs, threads=1).value])
        for name, read in _READERS.items():
            command, title = Command(Path(folder, name)), f"files: BLEU on {size:,} pairs from {name}"
            loop = Peer("a bare loop", partial(_bare_loop, read, command.path), round(1 / MOST_TIMES_THE_LOOP, 2))
            on_one, on_two = partial(command.run, 1), partial(command.run, 2)
            yield Race(f"{title}, processor time on one thread", on_one, [loop, in_memory], clock=_processor_time)
            yield Race(f"{title}, two threads", on_two, [Peer("one thread", on_one, LEAST_GAIN_FROM_TWO_CORES)])
            if command.megabytes:
                verdict = "met" if command.megabytes < MOST_MEGABYTES else "MISSED"
                print(f"    peak memory {command.megabytes:.0f} MB, target {MOST_MEGABYTES} MB {verdict}")
