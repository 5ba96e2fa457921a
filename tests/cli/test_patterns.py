"""Commands as Windows' shells hand them over: with their patterns as typed."""

import shlex

import pytest

from textgauge.cli import patterns


@pytest.fixture
def windows(cli, write, monkeypatch):
    write("out/a.txt", ["the cat sat"])
    write("out/b.txt", ["a dog ran"])
    write("ref.txt", ["the cat sat"])
    write("both.ref", ["the cat sat", "a dog ran"])

    def call(typed):
        monkeypatch.setattr(patterns, "typed_command_line", lambda: f"textgauge {typed}")
        return cli(*shlex.split(typed))

    return call


@pytest.mark.parametrize("pattern", ["out/*.txt", "out/?.txt", "**/[ab].txt"])
def test_a_pattern_gives_a_system_for_each_file(windows, cli, pattern):
    rest = "-r ref.txt -m chrf --format json"
    assert windows(f"score {pattern} {rest}").json == cli("score", "out/a.txt", "out/b.txt", *rest.split()).json


def test_a_pattern_in_quotes_names_the_shards_of_one_system(windows):
    assert len(windows('score "out/*.txt" -r both.ref -m chrf --format json').json["systems"]) == 1


def test_the_value_of_an_option_is_left_to_its_option(windows):
    assert len(windows("score both.ref -r out/*.txt -m chrf --format json").json["systems"]) == 1


def test_a_text_is_not_a_pattern(windows):
    assert "ref.txt" not in windows("explain ref.tx? other").out


def test_a_file_is_not_a_pattern(windows, write):
    write("out/[a].txt", ["its own"])
    assert "[a]" in windows("score out/[a].txt ref.txt -r ref.txt -m chrf").out


def test_a_pattern_that_matches_nothing_is_named(windows):
    assert "none*.txt" in windows("score none*.txt -r ref.txt").error


def test_subcommands_expand_too(windows, write):
    for rater in "ab":
        write(f"{rater}.csv", ["item,rater,score", *(f"{item},{rater},{item}" for item in (1, 2, 3))])
    assert windows("ratings import *.csv --study pilot").status == 0
