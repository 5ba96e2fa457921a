"""Production feedback: a million events imported and then reported, each step as a whole process.

There is no peer. The race is against a tenth of the events, so 0.1x is linear growth. FEEDBACK_EVENTS sets the size.
"""

import json
import os
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.harness import Peer, Race, measured_command

MOST_MEGABYTES = 500
MOST_GROWTH = 1.5  # of the time per event, over a tenfold size

_START = 1_767_225_600
_WORDS = "how can I change the address on my order and when will the parcel arrive please help thanks".split()  # noqa: SIM905


def write_events(path: Path, events: int) -> None:
    """Four interactions, with random ids and some 400 bytes of text, for each separate event of feedback."""
    draw, interactions = random.Random(0), events * 4 // 5
    texts = [" ".join(draw.choices(_WORDS, k=40)) for _ in range(1000)]
    with path.open("w") as file:
        for number in range(interactions):
            id, user, time = f"{draw.getrandbits(128):032x}", draw.randrange(events // 5), number / interactions
            event = {"id": id, "time": _START + round(time * 90 * 86400), "user": f"user-{user}"}
            event |= {"version": f"v{user % 2}", "model": "m", "tags": [f"topic-{draw.randrange(20)}", "web"]}
            event |= {"input": draw.choice(texts), "output": draw.choice(texts)}
            event |= {"latency": round(draw.lognormvariate(0, 0.5), 3), "tokens": draw.randrange(900), "cost": 0.002}
            print(json.dumps(event), file=file)
            if number % 4 == 0:
                thumbs = "up" if number % 20 else "down"
                print(json.dumps({"id": id, "thumbs": thumbs, "resolved": number % 16 > 0}), file=file)


@dataclass
class Job:
    folder: Path
    events: int
    seconds: dict[str, float] = field(default_factory=dict)  # of the processor, at best
    megabytes: dict[str, float] = field(default_factory=dict)  # at the peak

    def run(self) -> list[float]:
        source, store = self.folder / f"{self.events}.jsonl", self.folder / "store.db"
        store.unlink(missing_ok=True)
        self._step("import", source, "--store", store)
        report = self._step("report", "--store", store, "--recent", "2026-03-25", "--split", "v0=50,v1=50")
        rates = [report["outcomes"][name]["value"] for name in ("thumbs", "resolved")]
        return [report["interactions"] / self.events, report["with_feedback"] / self.events, *rates]

    def _step(self, name: str, *arguments: object) -> dict:
        printed, seconds, peak = measured_command("feedback", name, "--format", "json", *arguments)
        self.megabytes[name] = max(self.megabytes.get(name, 0), peak)
        self.seconds[name] = min(self.seconds.get(name, float("inf")), seconds)
        return json.loads(printed)


def races() -> Iterator[Race]:
    events = int(os.environ.get("FEEDBACK_EVENTS", 1_000_000))
    with tempfile.TemporaryDirectory() as folder:
        large, small = Job(Path(folder), events), Job(Path(folder), events // 10)
        for job in (large, small):
            write_events(job.folder / f"{job.events}.jsonl", job.events)
        tenth = Peer("a tenth of the events", small.run, target=round(0.1 / MOST_GROWTH, 3))
        yield Race(f"feedback: import and report {events:,} events", large.run, [tenth])
    for step, peak in large.megabytes.items():
        each = " and ".join(
            f"{1e6 * job.seconds[step] / job.events:.1f} µs at {job.events:,}" for job in (small, large)
        )
        verdict = "met" if peak < MOST_MEGABYTES else "MISSED"
        print(f"    {step}: {peak:.0f} MB, target {MOST_MEGABYTES} MB {verdict}; processor time per event {each}")
