"""SQuAD, TREC, CoNLL, CoNLL-U and counts, through the command line."""

import gzip
import json
import re

import pytest

from tests.shared import lines, shared_path

RUN = "q1 Q0 d1 1 0.2 sys\nq1 Q0 d2 2 0.9 sys\nq2\tQ0\td1\t1\t1e-3\tsys\nq9 Q0 d1 1 1 sys\n"
QRELS = "# a comment\nq1 0 d1 1\nq1 0 d2 0\nq2 0 d1 2\nq3 0 d7 1\n"
CONLL = "-DOCSTART- O O\n\n# id = 1\nAda B-PER B-PER\nByron I-PER O\n\n# O O\n#paris B-LOC B-LOC\n"


def scores(cli, *arguments, **options):
    return cli("score", *arguments, "--format", "json", **options).json["systems"][0]["scores"]


def values(cli, specs, *arguments):
    found = scores(cli, *arguments, *(word for spec in specs for word in ("-m", spec)))
    return {spec: score["value"] for spec, score in found.items()}


def conllu(*sentences):
    def line(number, word):
        form, _, tag = word.partition("/")
        return "\t".join([str(number), form, form.lower(), tag, tag.lower(), "_", "0", "dep", "_", "_"]) + "\n"

    return "".join("# text\n" + "".join(line(*x) for x in enumerate(each.split(), 1)) + "\n" for each in sentences)


@pytest.mark.parametrize("size", ["dev", "dev_small"])
def test_the_official_squad_figures(cli, size):
    recorded = json.loads((shared_path("qa/expected.json")).read_text())
    ending = ".json.gz" if size == "dev" else "-small.json"
    for name in (name for name in recorded if name.startswith("squad")):
        gold = shared_path("qa") / name.partition("/")[0] / f"dev{ending}"
        exact, f1 = scores(cli, shared_path("qa") / f"{name}{ending}", "-r", gold).values()
        ours = {"exact_match": 100 * exact["value"], "exact": 100 * exact["value"], "f1": 100 * f1["value"]}
        for theirs, part in (("HasAns", "answerable"), ("NoAns", "unanswerable")):
            ours |= {f"{theirs}_{key}": 100 * (x["parts"][part] or 0) for key, x in (("exact", exact), ("f1", f1))}
            ours |= {f"{theirs}_total": f1["parts"][f"n_{part}"], "total": f1["n"]}
        assert {key: ours[key] for key in recorded[name][size]} == pytest.approx(recorded[name][size], abs=1e-9)


def test_the_mmlu_pro_figures(cli):
    recorded = json.loads((shared_path("qa/expected.json")).read_text())
    result = cli(
        "score", shared_path("qa/mmlu-pro/predictions.csv.gz"), "--systems", "system", "--task", "qa", "-f", "json"
    )
    assert len(result.json["systems"]) == 3
    for system in result.json["systems"]:
        score, expected = system["scores"]["choice_accuracy"], recorded[f"mmlu-pro/{system['name']}"]
        assert (score["value"], score["flagged"].get("no_choice", 0)) == (expected["accuracy"], expected["no_answer"])


def trec_spec(measure):
    family, _, k = measure.rpartition("_") if measure[-1].isdigit() else (measure, "", "")
    names = {"map": "map", "map_cut": "map", "recip_rank": "mrr", "ndcg": "ndcg", "ndcg_cut": "ndcg", "P": "p"}
    name = (names | {"recall": "r", "success": "hit", "set_P": "p", "set_recall": "r"}).get(family)
    return name and (k.isdigit() or not k) and name + f"@{k}" * bool(k)


@pytest.mark.parametrize(
    ("output", "run", "qrels", "level"),
    [
        *(
            (f"robust03/{x}.trec_eval.txt", f"robust03/{x}.run.gz", "robust03/qrels.txt.gz", 1)
            for x in ("MU03rob01", "aplrob03a", "pircRBa1", "rutcor03100", "uwmtCR0")
        ),
        ("trec_eval/out.test", "trec_eval/results.test", "trec_eval/qrels.test.with-comments", 1),
        ("trec_eval/out.test.aq", "trec_eval/results.test", "trec_eval/qrels.test", 1),
        ("trec_eval/out.test.meas_params", "trec_eval/results.test", "trec_eval/qrels.test", 1),
        ("trec_eval/out.test.aqc", "trec_eval/results.trunc", "trec_eval/qrels.test", 1),
        ("trec_eval/out.test.aql", "trec_eval/results.test", "trec_eval/qrels.rel_level", 2),
    ],
)
def test_the_trec_eval_figures_of_every_query(cli, tmp_path, output, run, qrels, level):
    expected = {}
    for measure, query, value in (line.split() for line in lines(f"ranking/{output}")):
        if spec := trec_spec(measure):
            expected[spec + f":min_grade={level}" * ("ndcg" not in spec), query] = float(value)
    specs = dict.fromkeys(spec for spec, _ in expected)
    means = values(
        cli, specs, shared_path("ranking") / run, "-r", shared_path("ranking") / qrels, "--per-example", "each.json"
    )
    ours = {(spec, row["id"]): row[spec] for row in json.loads((tmp_path / "each.json").read_text()) for spec in specs}
    ours |= {(spec, "all"): value for spec, value in means.items()}
    assert len(specs) >= 10
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=5.001e-5)


@pytest.mark.parametrize(
    "name",
    [
        "conll2000",
        *(f"wnut17/{x}" for x in ("arcada", "drexel_cci", "mic-cis", "sjtu_adapt", "spinningbytes", "uh_ritual")),
    ],
)
def test_the_conlleval_seqeval_and_nervaluate_figures(cli, name):
    recorded = json.loads((shared_path("tagging/expected.json")).read_text())[name]
    stem, suffix = ("conll2000/output", "txt") if name == "conll2000" else (name, "conll")
    found = scores(cli, shared_path(f"tagging/{stem}.{suffix}"), "--task", "tagging")
    found["strict"] = scores(cli, shared_path(f"tagging/{stem}.{suffix}"), "-m", "entity_f1:strict=true").popitem()[1]
    peers = {"entity_f1": recorded["seqeval_default"], "strict": recorded["seqeval_strict_iob2"]}
    peers |= {
        f"{x}_f1": recorded["nervaluate"][y]
        for x, y in {"span": "exact", "partial": "partial", "type": "ent_type"}.items()
    }
    for spec, peer in peers.items():
        ours = found[spec]["parts"] | {"f1": found[spec]["value"]}
        assert [ours[x] for x in ("precision", "recall", "f1")] == pytest.approx(
            [peer[x] for x in ("precision", "recall", "f1")]
        )
    assert found["conll_score"]["value"] == pytest.approx(recorded["seqeval_default"]["macro_f1"])
    assert found["tag_accuracy"]["value"] == pytest.approx(recorded["seqeval_default"]["accuracy"])
    per_type = found["entity_f1"]["parts"]["per_type"]
    rows = [
        [kind, *(f"{100 * x[k]:.2f}" for k in ("precision", "recall", "f1")), str(x["predicted"])]
        for kind, x in per_type.items()
    ]
    assert rows == [
        re.sub(r"precision|recall|FB1|[:;%]", " ", x).split() for x in lines(f"tagging/{stem}.conlleval.txt")[2:]
    ]


@pytest.mark.parametrize(("measure", "column"), [("UPOS", "upos"), ("XPOS", "xpos"), ("Lemmas", "lemma")])
@pytest.mark.parametrize("name", ["sys1", "sys2", "sys-space", "case"])
def test_the_conll_2018_figures(cli, name, measure, column):
    system, gold = ("case-sys", "case-gold") if name == "case" else (name, "gold")
    files = (shared_path(f"tagging/conllu/{system}.conllu"), "-r", shared_path(f"tagging/conllu/{gold}.conllu"))
    fields = ("--field", f"prediction={column}", "--field", f"reference={column}")
    parts = scores(cli, *files, *fields, "--align")["tag_accuracy"]["parts"]
    (expected,) = (line for line in lines(f"tagging/conllu/{name}-expected.results") if line.startswith(measure))
    ours = [f"{100 * parts[x]:.2f}" for x in ("precision", "recall", "f1", "aligned_accuracy")]
    assert ours == expected.replace("|", " ").split()[1:]


SAVED = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "padded": lambda text: ("\n" + text.replace("\n", " \t\n") + "\n\n").encode(),
    "tabs, no final newline": lambda text: (
        re.sub(r"(?m)^[^#\n].*", lambda x: x[0].replace(" ", "\t"), text).rstrip().encode()
    ),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_however_they_are_saved_and_named(cli, write, save):
    result = cli("score", write("out.txt", save(RUN)), "-r", write("gold", save(QRELS)), "-f", "json")
    assert result.json["systems"][0]["scores"]["mrr"]["value"] == 0.5
    assert "1 id that gold lacks" in result.err
    assert "a judged query has no results in 1 of 3 examples (id q3)" in result.err
    found = scores(cli, write("tagged.txt", save(CONLL)))
    assert (found["entity_f1"]["value"], found["tag_accuracy"]["value"], found["entity_f1"]["n"]) == (0.5, 0.75, 2)
    files = write("a", save(conllu("I/PRON run/NOUN").replace("# text", "#"))), write("b", conllu("I/PRON run/VERB"))
    assert scores(cli, files[0], "-r", files[1])["tag_accuracy"]["value"] == 0.5


def test_qrels_with_a_header_and_numbers_for_ids(cli, write):
    run = write("run.tsv", "1\tQ0\t7\t1\t2.0\tx\n1\tQ0\t8\t2\t1.0\tx\n")
    for qrels in ("query-id\tcorpus-id\tscore\n1\t8\t1\n", "1\t0\t8\t1\n"):
        assert values(cli, ["mrr"], run, "-r", write("qrels.tsv", qrels)) == {"mrr": 0.5}


def test_text_that_looks_like_columns_stays_text_for_text_metrics(cli, write):
    assert scores(cli, write("a.txt", RUN), "-r", "a.txt", "-m", "chrf")["chrf"]["n"] == 4


def test_tags_in_two_files_in_columns_or_in_lines(cli, write):
    gold = write("gold.tsv", "New York\tB-LOC\nis\tO\n\nRome\tB-LOC\n")
    for text in ("New York\tB-LOC\nis\tO\n\nRome\tO\n", "B-LOC\nO\n\nO\n", "B-LOC O\nO\n"):
        assert values(cli, ["entity_f1"], write("out.txt", text), "-r", gold) == {"entity_f1": 2 / 3}
    even = write("a.txt", "DET NOUN\nNOUN VERB\n"), "-r", write("b.txt", "DET NOUN\nDET VERB\n")
    assert values(cli, ["tag_accuracy"], *even) == {"tag_accuracy": 0.75}
    other = cli("score", write("out.conll", "York B-LOC\nis O\n\nRome O\n"), "-r", gold, "--task", "tagging")
    assert "the words differ in 1 of 2 sentences" in other.err


def test_other_tokens_are_refused_unless_aligned(cli, write):
    files = write("a.conllu", conllu("Hi,/X you/Y")), "-r", write("b.conllu", conllu("Hi/X ,/P", "you/Y"))
    assert "b.conllu:6" in cli("score", *files).error
    assert scores(cli, *files, "--align")["tag_accuracy"]["value"] == 1 / 3
    write("a.conllu", conllu("Ho,/X you/Y too/Y"))
    assert re.search(r"(?s)a.conllu:2: this sentence has 3 tokens.*--align", cli("score", *files).error)
    assert "'o,youtoo'" in cli("score", *files, "--align").error


@pytest.mark.parametrize(
    ("output", "reference", "message"),
    [
        (
            ("a.run", RUN + "q1 Q0 d2 3 0.1 sys\n"),
            ("qrels", QRELS),
            'a.run:5: duplicate document "d2" for query "q1": line 2',
        ),
        (("a.run", RUN + "q1 Q0 d3 3 NaN sys\n"), ("qrels", QRELS), 'a.run:5: "NaN" is not a number'),
        (("a.run", RUN + "q1 Q0 d3\n"), ("qrels", QRELS), "a.run:5: this line has 3 fields"),
        (("qrels", QRELS), ("a.run", RUN), "qrels:2: this file holds qrels, where a run belongs"),
        (("a.run", "x Q0 d1 1 1 s\n"), ("qrels", QRELS), "a.run:1: no id is in qrels"),
        (("a.conll", "a O O\nb O\nc O O\n"), None, "a.conll:2: this line has 2 columns"),
        (("a.conll", "a O O\n\nb B-X B-X\nc O NOUN\n"), None, "a.conll:4: 'NOUN' is not an entity tag"),
        (("a.conll", "a O\nb O\n"), None, 'there is no "reference" field'),
        (("a.conll", "a O\n\nb O\nc O\n"), ("b.conll", "a O\n\nb O\n\nc O\n"), "a.conll:3: this sentence has 2 tokens"),
        (
            ("a.conllu", conllu("a/X").rstrip() + "\n" + conllu("b/X")),
            ("b.conllu", conllu("a/X")),
            "a.conllu:4: 1 stands",
        ),
        (
            ("a.json", '{"q": "x"}'),
            ("b.json", '{"data": [{"paragraphs": [{"qas": [{"id": "q"}]}]}]}'),
            'qas[0]: "answers"',
        ),
    ],
)
def test_bad_files_are_refused_at_their_line(cli, write, output, reference, message):
    assert message in cli("score", write(*output), *(("-r", write(*reference)) if reference else ())).error


@pytest.mark.parametrize(
    ("format", "text"),
    [
        *(
            ("counts", x)
            for x in ("tp=8 fp=2 fn=4 tn=86", '{"TN": 86, "FP": 2, "FN": 4, "TP": 8}', "tp,fp,fn,tn\n8,2,4,86\n")
        ),
        *(
            ("confusion", x)
            for x in (
                "86 2\n4  8\n",
                "8.600e+01 2.000e+00\n4.000e+00 8.000e+00\n",
                "sep=,\nMy run,,\n\n,0,1,\n0,86,2,\n1,4,8,\n",
                ",0,1\n0,86,2\n1,4,8\n",
                "gold;1;0\r\n0;2;86\r\n1;8;4\r\n",
                "0\t1\n0\t86\t2\n1\t4\t8",
            )
        ),
    ],
)
def test_counts_stand_for_their_examples(cli, format, text):
    found = scores(cli, "-", "--input-format", format, stdin=text.encode())
    assert (found["precision"]["value"], found["accuracy"]["value"], found["accuracy"]["n"]) == (0.8, 0.94, 100)


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("counts", "tp=1,000 fp=2 fn=4 tn=86", "not the four counts"),
        ("counts", "tp=0.5 fp=2 fn=4 tn=86", '"0.5" is not a count'),
        ("confusion", ",a,b\na,1,2\nb,3\n", "input:3: this row does not fit"),
        ("confusion", ",a,All\na,1,1\nAll,1,1\n", "totals"),
    ],
)
def test_bad_counts_are_refused(cli, format, text, message):
    assert message in cli("score", "-", "--input-format", format, stdin=text.encode()).error


def test_counts_cannot_be_paired(cli, write):
    files = [write(name, "tp=8 fp=2 fn=4 tn=86") for name in "ab"]
    assert "cannot be paired" in cli("score", *files, "--input-format", "counts").error
