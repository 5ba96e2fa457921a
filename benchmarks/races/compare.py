"""Paired tests over the six WMT22 en-de systems, as whole commands."""

import json
from collections.abc import Iterator

from benchmarks.harness import Peer, Race, command
from tests.shared import DATA


def races() -> Iterator[Race]:
    folder = DATA / "translation/wmt22.en-de"
    systems, reference = sorted(folder.glob("systems/*.txt")), folder / "ref.A.txt"

    def ours() -> list[float]:
        options = ["-m", "bleu", "-m", "chrf", "--threads", 1, "--format", "json"]
        result = json.loads(command("textgauge", "compare", *systems, "-r", reference, *options))
        return [score["value"] for system in result["systems"] for score in system["scores"].values()]

    def theirs() -> list[float]:
        result = json.loads(command("sacrebleu", reference, "-i", *systems, "-m", "bleu", "chrf", "--paired-bs"))
        return [system[name]["score"] / 100 for system in result for name in ("BLEU", "chrF2")]

    yield Race("textgauge compare, BLEU and chrF on six systems", ours, [Peer("sacrebleu --paired-bs", theirs, 10)])
