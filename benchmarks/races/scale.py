"""Ten million pairs under BLEU, chrF and ROUGE, with intervals, as a whole process.

There is no peer. The race is against a tenth of the pairs, so 0.1x is linear growth. SCALE_PAIRS sets the size.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Peer, Race, measured_command
from tests.shared import lines

MOST_MEGABYTES = 500
MOST_GROWTH = 11  # of the time, over a tenfold size

_SPECS = ("bleu", "chrf", "rouge1", "rouge2", "rougeL")
_CYCLE = 2000  # lines of WMT22 en-de, over and over, so that both sizes have the same scores


@dataclass
class Job:
    folder: Path
    pairs: int
    seconds: float = float("inf")  # of the processor, at best
    megabytes: float = 0  # at the peak

    def _file(self, source: str) -> Path:
        path = self.folder / f"{self.pairs}.{Path(source).name}"
        if not path.exists():
            cycle = "".join(f"{line}\n" for line in lines(f"translation/wmt22.en-de/{source}")[:_CYCLE]).encode()
            with path.open("wb") as file:
                file.writelines([cycle] * (self.pairs // _CYCLE))
        return path

    def __post_init__(self) -> None:
        files = [self._file("systems/Online-W.txt"), "-r", self._file("ref.A.txt")]
        self.arguments = ["score", *files, *(f"--metric={spec}" for spec in _SPECS), "--format", "json"]

    def run(self) -> list[float]:
        printed, seconds, megabytes = measured_command(*self.arguments)
        self.seconds, self.megabytes = min(self.seconds, seconds), max(self.megabytes, megabytes)
        scores = json.loads(printed)["systems"][0]["scores"].values()
        assert all(each["interval"][0] < each["value"] < each["interval"][1] for each in scores)
        return [each["value"] for each in scores]


def races() -> Iterator[Race]:
    pairs = int(os.environ.get("SCALE_PAIRS", 10_000_000))
    with tempfile.TemporaryDirectory() as folder:
        large, small = Job(Path(folder), pairs), Job(Path(folder), pairs // 10)
        tenth = Peer("a tenth of the pairs", small.run, target=round(1 / MOST_GROWTH, 4))
        yield Race(f"scale: BLEU, chrF and ROUGE with intervals on {pairs:,} pairs", large.run, [tenth])
    for job in (small, large) if large.megabytes else ():
        verdict = "met" if job.megabytes < MOST_MEGABYTES else "MISSED"
        memory = f"{job.megabytes:.0f} MB, target {MOST_MEGABYTES} MB {verdict}"
        print(f"    {job.pairs:,} pairs: {memory}; processor time per pair {1e6 * job.seconds / job.pairs:.1f} µs")
