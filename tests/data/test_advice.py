"""A Python function's advice names only arguments that the function has."""

import pytest

import textgauge as tg

TWICE = ["id,prediction,reference", "1,a,a", "1,b,b"]


@pytest.mark.parametrize("function", [tg.win_rates, tg.audit_judge, tg.calibrate_judge, tg.agreement])
@pytest.mark.parametrize("content", [b"x,human\na,b\n", b"id,winner\n\xe9,A\n", b"item,Item,winner,Winner\n1,2,A,B\n"])
def test_functions_that_take_rows_advise_no_file_options(function, content, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(content)
    with pytest.raises(tg.InputError) as caught:
        function(path)
    assert caught.value.fix
    assert "=" not in caught.value.fix


def test_functions_that_score_files_advise_sets_and_runs_but_not_systems(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write("twice.csv", TWICE)
    with pytest.warns(tg.ScoreWarning, match=r"line 2 has it too\.$"):
        tg.evaluate_files("chrf", path)
    with pytest.raises(tg.InputError, match=r"its own id\. Test sets need sets= and seeds runs=\.$"):
        tg.compare_files("chrf", {"old": path, "new": path})
    with pytest.raises(tg.InputError, match=r'fields=\{"prediction"'):
        tg.evaluate_files("chrf", write("unnamed.csv", ["x,reference", "a,b"]))


def test_the_command_line_keeps_that_advice(cli, write):
    assert "--systems FIELD" in cli("score", write("twice.csv", TWICE)).err
