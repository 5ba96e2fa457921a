"""One line in FORMATS is all that a new format needs."""

import textgauge as tg
from textgauge.data.reading import FORMATS, Format


def test_it_is_read_by_its_suffix_alone_and_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "commas", Format("delimited.read_csv", (".commas",), is_chunked=True))
    (tmp_path / "1.commas").write_text("prediction,reference\nParis,Paris\n")
    (tmp_path / "2.commas").write_text("prediction,reference\nBonn,Berlin\n")
    (tmp_path / "notes.xlsx").write_text("no shard")
    assert tg.evaluate_files("exact_match", tmp_path / "1.commas")["exact_match"].value == 1
    assert tg.evaluate_files("exact_match", tmp_path)["exact_match"].value == 0.5
