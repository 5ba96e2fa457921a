"""Tables of cases and of outputs, under the names and in the spellings that people give them."""

import openpyxl
import pytest

import textgauge as tg
from textgauge.errors import InputError

CASES = [{"id": "a", "expected": "x"}, {"id": "b", "expected": "y"}]


def outcomes(run):
    return [case["passed"] for case in run.cases]


def test_usual_names_stand_in_and_stay_fields_of_the_case(write):
    suite = write("s.csv", "question_id,question,ground_truth\n1,a,A\n2,b,C\n")
    assert outcomes(tg.run_suite(suite, str.upper)) == [True, False]
    assert tg.run_suite(suite, str, prompt="{question_id} {question} {input}").cases[0]["actual"] == "1 a a"
    with pytest.warns(Warning, match="holds {ground_truth}"):
        tg.run_suite(suite, str, prompt="{ground_truth}")


def test_a_column_is_not_taken_for_expected_where_no_check_needs_one(write):
    write("c.csv", 'id,input,answer,label,checks\n1,a,no,x,"[{""contains"": ""A""}]"\n')
    run = tg.run_suite(write("s.yaml", "checks: [exact]\ntest_cases: c.csv\n"), str.upper)
    assert (run.passed, run.cases[0]["expected"], run.warnings) == (True, None, [])


def test_own_names_outrank_the_usual_ones_and_a_tie_is_refused(write):
    assert tg.run_suite(write("s.csv", "ids,id,inputs,input,gold,expected\n,1,b,a,B,A\n"), str.upper).passed
    with pytest.raises(InputError, match='"reference", "gold" could each hold'):
        tg.run_suite(write("t.csv", "id,input,reference,gold\n1,a,A,B\n"), str.upper)


def test_cells_as_a_european_spreadsheet_and_pandas_write_them(write):
    rows = ["id;input;expected;evaluation_type;tolerance;critical;tags;history"]
    rows += ["a;2.55;2,5;numeric;0,1;1.0;('p', 'q');", "b;2.7;2,5;numeric;0,1;NA;['r' 's'];"]
    rows += ["c;0,5;0,500;numeric;NA;Yes;;"]
    run = tg.run_suite(write("s.csv", "\n".join(rows)), str)
    assert outcomes(run) == [True, False, True]
    assert [(case["critical"], case["tags"]) for case in run.cases] == [
        (True, ["p", "q"]),
        (False, ["r", "s"]),
        (True, []),
    ]


@pytest.mark.parametrize("name", ["prediction", "Completion", "model_output"])
def test_outputs_of_a_batch_job_are_joined_on_the_column_with_the_ids(write, name):
    outputs = write("o.csv", f"id,custom_id,{name}\nreq1,b,y\nreq2,a,\n")
    assert outcomes(tg.run_suite(CASES, outputs=outputs)) == [False, True]


def test_two_columns_with_the_ids_are_refused(write):
    with pytest.raises(InputError, match="could each hold"):
        tg.run_suite(CASES, outputs=write("o.csv", "item_id,custom_id,output\na,b,x\nb,a,y\n"))


@pytest.mark.parametrize("own", [True, False])
def test_numbers_and_lists_beside_an_output(write, own):
    table = write("t.csv", "id;expected;output;latency_ms;input_tokens;retrieved_ids\na;x;x;2,5;12.0;['d1', 'd2']\n")
    (case,) = tg.run_suite(table, outputs=None if own else table).cases
    assert (case["latency"], case["input_tokens"], case["retrieved_ids"]) == (0.0025, 12, ["d1", "d2"])


def test_each_file_has_its_own_encoding(write):
    suite = write("s.csv", "id,expected\na,你好\n".encode("gbk"))
    outputs = write("o.csv", "id,output\na,你好\n")
    assert tg.run_suite(suite, outputs=outputs, encoding={"s.csv": "gbk"}).passed
    assert tg.run_suite(suite, lambda prompt: "你好", prompt="{id}", encoding="gbk").passed
    with pytest.raises(InputError, match='no file matches "z'):
        tg.run_suite(suite, outputs=outputs, encoding={"s.csv": "gbk", "z.csv": "gbk"})


def test_a_sheet_is_chosen():
    book = openpyxl.Workbook()
    for title, expected in (("right", "A"), ("wrong", "B")):
        sheet = book.create_sheet(title)
        sheet.append(["id", "input", "expected"])
        sheet.append(["1", "a", expected])
    book.save("s.xlsx")
    assert [tg.run_suite("s.xlsx", str.upper, sheet=name).passed for name in ("right", "wrong")] == [True, False]


def test_advice_is_in_the_words_of_each_door(cli, write):
    suite = write("s.csv", "id,input,expected\n1,a,A\n")
    with pytest.raises(InputError, match=r'add baseline="FILE".*save_baseline\(path\)'):
        tg.run_suite(suite, str.upper, max_regressions=0)
    assert "--model MODEL, or give recorded outputs with --outputs FILE" in cli("run", suite).error
