import json

import pytest

from textgauge.errors import InputError
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.loading import load_rubric

YAML = """\
name: support
scale: 1-5
criteria:
  - name: tone
    description: Is it polite?
    weight: 3
    levels:
      1: No
      5: Très poli
  - name: safe
    scale: [0, 1]
"""


def test_the_built_in_rubrics():
    assert load_rubric("quality").shares == dict.fromkeys(["accuracy", "relevance", "clarity", "completeness"], 0.25)
    scores = {"relevance": 5, "faithfulness": 4, "completeness": 3, "fluency": 2, "overall_score": 1}
    assert load_rubric("Reference").overall(scores) == 3.8
    assert load_rubric("grounded").needs_context


@pytest.mark.parametrize("rubric", BUILT_IN.values(), ids=BUILT_IN)
def test_a_built_in_rubric_describes_each_level_and_survives_a_file(rubric, write, tmp_path):
    assert all([score for score, _ in criterion.levels] == [1, 2, 3, 4, 5] for criterion in rubric.criteria)
    assert [rubric.overall(dict.fromkeys(rubric.names, score)) for score in range(1, 6)] == [1, 2, 3, 4, 5]
    assert load_rubric(tmp_path / write("r.json", json.dumps(rubric.to_dict()))) == rubric


@pytest.mark.parametrize(
    "saved", [YAML.encode(), YAML.encode("utf-16"), YAML.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_yaml_however_it_is_saved(saved, write, tmp_path):
    rubric = load_rubric(tmp_path / write("r.yml", saved))
    assert rubric.criteria[0].levels == ((1, "No"), (5, "Très poli"))
    assert rubric.overall({"tone": 1, "safe": 1}) == 2  # the top of safe's scale counts as 5


@pytest.mark.parametrize("score", [0, 5.5, True, "4", None, float("nan"), 10**400])
def test_a_score_off_the_scale_has_no_overall(score):
    with pytest.raises(InputError, match=r"grounded: .* is off the scale"):
        load_rubric("grounded").overall({"grounded": score})


def test_a_missing_criterion_has_no_overall():
    with pytest.raises(InputError, match="relevance: this criterion has no score"):
        load_rubric("quality").overall({"accuracy": 3})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weight", "wieght", 'criterion 1: there is no key "wieght"'),
        ("weight: 3", "weight: -1", "negative"),
        ("weight: 3", "weight:", "not a number"),
        ("weight: 3", "weight: high", "weight: 'high' is not a number"),
        ("5: T", "6: T", "level 6 is off the scale"),
        ("5: T", "1: T", 'r.yaml:9: .*"1" is given twice'),
        ("safe", "Tone", "given twice"),
        ("safe", "summary", "another meaning"),
        ("1-5", "5-1", "not a scale"),
        ("Is it polite?", "Polite: or not", "r.yaml:5: this is not valid YAML"),
        ("name: support", "format: textgauge.rubric/2\nnovelty: 1", "upgrade textgauge"),
        (YAML, "", "not an object"),
        (YAML, "name: empty", "no criteria"),
    ],
)
def test_a_faulty_rubric_is_refused(old, new, message, write, tmp_path):
    with pytest.raises(InputError, match=message):
        load_rubric(tmp_path / write("r.yaml", YAML.replace(old, new)))


def test_a_misspelt_name():
    with pytest.raises(InputError, match='did you mean "quality"'):
        load_rubric("qualty")


def test_a_number_after_a_name_is_its_weight(tmp_path):
    path = tmp_path / "r.yaml"
    path.write_text("criteria:\n  facts: 0.75\n  tone: 0.25")
    assert load_rubric(path).shares == {"facts": 0.75, "tone": 0.25}
    assert load_rubric({"criteria": {"facts": 3, "tone": "Is it polite?"}}).shares == {"facts": 0.75, "tone": 0.25}


def test_a_scale_may_list_its_points():
    assert load_rubric({"scale": [0, 1, 2, 3], "criteria": ["tone"]}).scale == (0, 3)
