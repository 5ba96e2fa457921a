"""Time contestants in turn, check that they agree, and print the ratios."""

import gc
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Run = Callable[[], Sequence[float]]

_ROUNDS = 25
_LEAST_ROUNDS = 2
# A process's peak memory starts at its parent's, and this one may hold models, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\0", usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Peer:
    name: str
    run: Run
    target: float | None = None  # how many times faster textgauge is meant to be
    tolerance: float = 1e-9
    expected: Run | None = None  # textgauge's figures, where the peer computes other ones than the race does
    reset: Callable[[], None] = lambda: None  # forget what the last run cached


@dataclass(frozen=True)
class Race:
    title: str
    ours: Run
    peers: Sequence[Peer]
    clock: Callable[[], float] = time.perf_counter
    seconds: float = 2.0  # for each contestant's repeats
    target_seconds: float | None = None  # where someone waits for the answer
    remark: Callable[[float], str] | None = None  # a further line, from textgauge's best time


def command(name: str, *arguments: object) -> str:
    """The output of a program in this environment, run as a whole process."""
    program = Path(sys.executable).with_name(name)
    return subprocess.run([program, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def measured_command(*arguments: object) -> tuple[bytes, float, float]:
    """What a textgauge command prints, its seconds of processor time, and its peak memory in megabytes."""
    line = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "textgauge", *map(str, arguments)]
    printed, _, usage = subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout.rpartition(b"\0")
    seconds, peak = map(float, usage.split())
    return printed, seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def _timed(run: Run, clock: Callable[[], float]) -> tuple[float, Sequence[float]]:
    gc.collect()
    start = clock()
    result = run()
    return clock() - start, result


def run_race(race: Race) -> bool:
    """Print a line per peer, from each side's best time. Returns whether all the scores agree."""
    contestants = [Peer("textgauge", race.ours), *race.peers]
    times: list[list[float]] = [[] for _ in contestants]
    results: list[Sequence[float]] = [[] for _ in contestants]
    for _ in range(_ROUNDS):  # in turn, so that a busy moment hits all alike
        for index, contestant in enumerate(contestants):
            if len(times[index]) < _LEAST_ROUNDS or sum(times[index]) < race.seconds:
                contestant.reset()
                seconds, results[index] = _timed(contestant.run, race.clock)
                times[index].append(seconds)
    ours, all_agree = min(times[0]), True
    limit = race.target_seconds
    verdict = f"   target {1000 * limit:g} ms {'met' if ours < limit else 'MISSED'}" if limit else ""
    print(f"{race.title}: {1000 * ours:.2f} ms{verdict}")
    for peer, seconds, result in zip(race.peers, map(min, times[1:]), results[1:], strict=True):
        expected = peer.expected() if peer.expected else results[0]
        agree = len(result) == len(expected) > 0 and np.allclose(result, expected, rtol=0, atol=peer.tolerance)
        all_agree &= bool(agree)
        ratio = seconds / ours
        target = f"target {peer.target:g}x {'met' if ratio >= peer.target else 'MISSED'}" if peer.target else ""
        verdict = "scores agree" if agree else f"SCORES DIFFER: {list(result)[:4]} against {list(expected)[:4]}"
        print(f"    {ratio:8.2f}x {peer.name:<28} {1000 * seconds:10.1f} ms   {verdict}   {target}", flush=True)
    if race.remark:
        print(f"    {race.remark(ours)}", flush=True)
    return all_agree
