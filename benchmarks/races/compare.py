"""Paired tests over the six WMT22 en-de systems, as whole commands."""

import json
import re
from collections.abc import Iterator

from benchmarks.harness import Peer, Race, command
from tests.shared import shared_path


def races() -> Iterator[Race]:
    folder = shared_path("translation/wmt22.en-de")
    systems, reference = sorted(folder.glob("systems/*.txt")), folder / "ref.A.txt"

    def ours() -> list[float]:
        options = ["-m", "bleu", "-m", "chrf", "--threads", 1, "--format", "json"]
        result = json.loads(command("textgauge", "compare", *systems, "-r", reference, *options))
        return [score["value"] for system in result["systems"] for score in system["scores"].values()]

    def theirs() -> list[float]:
        # As a table, to six places: sacrebleu 2.6.0 fails to write this test's results as JSON.
        options = ["-m", "bleu", "chrf", "--paired-bs", "-f", "text", "-w", 6]
        table = command("sacrebleu", reference, "-i", *systems, *options)
        return [float(score) / 100 for score in re.findall(r"(\d+\.\d+) \(\d+\.\d+ ±", table)]

    yield Race(
        "textgauge compare, BLEU and chrF on six systems",
        ours,
        [Peer("sacrebleu --paired-bs", theirs, 10, tolerance=1e-8)],
    )
