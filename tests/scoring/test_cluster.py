"""A real Dask scheduler, with two worker processes on loopback."""

import os
import pkgutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import textgauge as tg
from tests.plain_models import DISTILBERT
from tests.scoring.metrics import Fatal
from tests.streams import alike, sentences
from textgauge.scoring import cluster

ROOT = Path(__file__).parents[2]


@contextmanager
def running(workers):
    """Without nannies, so that a worker which dies stays dead."""
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "protocol": "tcp", "dashboard_address": None}
    with (
        LocalCluster(
            n_workers=0, scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"}, **settings
        ) as local,
        Client(local.scheduler_address, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--host", "127.0.0.1"]
        command += [
            "--nthreads",
            "2",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--memory-limit",
            "0",
        ]
        processes = [subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            if workers:
                client.wait_for_workers(workers, timeout=300)
            yield client
        finally:
            for process in processes:
                process.kill()
                process.wait()


@pytest.fixture(scope="module")
def client():
    with running(2) as client:
        yield client


def rows(size, seed=1):
    pairs = zip(sentences(size, seed), sentences(size, 0), strict=True)
    return [
        {"prediction": a, "reference": b, "topic": "xy"[n % 3 % 2], "doc": n // 5} for n, (a, b) in enumerate(pairs)
    ]


def shard(write, folder, records, count):
    size = len(records) // count
    return [write(f"{folder}/{n}.jsonl", records[n * size : (n + 1) * size]) for n in range(count)]


def test_a_worker_killed_midway_changes_nothing(write, tmp_path):
    records = rows(24_000)  # enough to fold into buckets
    records[13_000]["prediction"] = "fatal"
    files, note = [tmp_path / name for name in shard(write, "parts", records, 8)], tmp_path / "killed"
    metrics = ["bleu", Fatal(note=str(note))]
    with running(2) as client:
        before = set(client.run(os.getpid).values())
        result = tg.evaluate_files(metrics, files, client=client)
        assert set(client.run(os.getpid).values()) == before - {int(note.read_text())} != before
    assert result.n == len(records)
    assert result.to_dict() == tg.evaluate_files(metrics, files).to_dict()
    from_lists = tg.evaluate(metrics, *([row[name] for row in records] for name in ("prediction", "reference")))
    assert result.to_dict() == alike(from_lists.to_dict() | {"joins": []})


def test_the_command_line_compares_shards_and_writes_each_example(client, cli, write, tmp_path):
    shard(write, "old", rows(300), 3)
    (tmp_path / "new").mkdir()
    for n in range(3):
        pq.write_table(pa.Table.from_pylist(rows(300, 2)[100 * n : 100 * n + 100]), tmp_path / f"new/{n}.parquet")
    arguments = "compare", "old", "new/*.parquet", "--by", "topic", "--cluster", "doc", "-f", "json", "--per-example"
    result = cli(*arguments, "there.csv", "--scheduler", client.scheduler.address).json
    assert result == cli(*arguments, "here.csv").json
    assert result["differences"]["new"]["bleu"]["n_paired"] == 300
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


def test_labels_are_fitted_across_shards(client, write, tmp_path):
    records = [{"id": n, "prediction": n // 45, "label": n // 50} for n in range(150)]
    shard(write, "parts", records, 3)
    result = tg.compare_files("f1", dict.fromkeys("ab", tmp_path / "parts"), client=client)
    expected = tg.score("f1", *([row[name] for row in records] for name in ("prediction", "label")))
    assert result.scores["b"]["f1"].parts == alike(expected.parts)
    assert result["b"]["f1"].p_value == 1


def test_a_model_is_loaded_once_by_each_worker(client, write, tmp_path):
    records, spec = rows(16), f"bertscore:model={DISTILBERT},layer=1,idf=true"
    shard(write, "parts", records, 8)
    expected = tg.score(spec, *([row[name] for row in records] for name in ("prediction", "reference")))
    score = tg.evaluate_files(spec, tmp_path / "parts", client=client)[spec]
    assert (score.value, score.signature) == (pytest.approx(expected.value, abs=1e-5), expected.signature)
    uses = client.run(
        lambda: tuple(pkgutil.resolve_name("textgauge.models.local.encoder:load_encoder").cache_info()[:2])
    )
    assert sum(hits + loads for hits, loads in uses.values()) == 8
    assert max(loads for _, loads in uses.values()) == 1


def test_bad_input_on_a_worker_is_named_by_file_and_line(client, cli, write):
    shard(write, "parts", [*rows(29), {"prediction": None, "reference": "a"}], 3)
    assert (
        "parts/2.jsonl:10: the text is missing" in cli("score", "parts", "--scheduler", client.scheduler.address).error
    )


def test_what_workers_cannot_read_or_pair_is_refused(client, cli, write):
    on_cluster = "--scheduler", client.scheduler.address
    shard(write, "parts", rows(30), 3)
    assert "cannot read a pipe" in cli("score", "-", *on_cluster, stdin=b"a\n").error
    assert (
        "different numbers of shards (3, 1)"
        in cli("score", "parts", "-r", write("r.txt", ["a"] * 30), *on_cluster).error
    )


def test_another_version_on_a_worker_is_refused(client, cli, write):
    def set_version(version):
        sys.modules["textgauge.version"].__version__ = version

    address = next(iter(client.run(pkgutil.resolve_name, "textgauge.version:__version__")))
    client.run(set_version, "0.0.1", workers=[address])
    try:
        outcome = cli("score", write("a.jsonl", rows(3)), "--scheduler", client.scheduler.address)
    finally:
        client.run(set_version, tg.__version__)
    assert outcome.status == 3
    assert f"{address}: it has textgauge 0.0.1" in outcome.err
    with pytest.raises(tg.ModelError, match=r"started with textgauge 0\.0\.1"):  # as a worker that joins later does
        client.submit(cluster._task, "0.0.1", b"").result()


def test_a_scheduler_that_does_not_answer_is_a_failed_service(cli, write, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    file = write("a.jsonl", rows(3))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli("score", file, "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 3
    assert "no scheduler answered" in outcome.err
    assert "neither an address nor a Dask client" in cli("score", file, "--scheduler", "").error


def test_a_scheduler_without_workers_is_not_waited_on_for_ever(cli, write, monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.2)
    with running(0) as client:
        outcome = cli("score", write("a.jsonl", rows(3)), "--scheduler", client.scheduler.address)
    assert outcome.status == 3
    assert "no workers" in outcome.err
