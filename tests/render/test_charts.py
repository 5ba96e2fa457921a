"""Charts say what the results say, and any numbers and labels can be laid out."""

import math
from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from textgauge.core.examples import Examples
from textgauge.render.blocks import Bars, Chart, Heatmap, Lines, Number, Series
from textgauge.render.charts import draw
from textgauge.render.charts.shapes import Area, Box, Dot, Label, Stroke, fitted, text_width
from textgauge.reports import plots
from textgauge.reports.feedback import feedback_report
from textgauge.reports.scores.comparison import comparison_report
from textgauge.reports.scores.scores import scores_report
from textgauge.scoring.chunks import System

REFERENCES = [f"item {n} of the long list" for n in range(60)]

floats = st.one_of(st.floats(), st.sampled_from([0, 1, 0.5, 1e-320, 1e299, -1e299, 1 + 1e-10]))
figures = st.tuples(st.none() | floats, st.booleans(), st.none() | st.tuples(floats, floats))
numbers = st.none() | figures.map(lambda fields: Number(*fields))  # `builds` would invent the other fields too
labels = st.one_of(st.text(max_size=8), st.sampled_from(["W" * 300, "中" * 90, "a\nb\x1b", "e" + "\u0301" * 900]))


def outputs(shift):
    return [text[(n + shift) % 9 :] for n, text in enumerate(REFERENCES)]


def charts_of(report):
    return {block.title: block for block in report if isinstance(block, Chart)}


def shapes_of(chart, kind):
    return [shape for shape in draw(chart, 680).shapes if isinstance(shape, kind)]


@st.composite
def charts(draw):
    names, axis = draw(st.lists(labels, max_size=4)), draw(labels)
    values = st.lists(numbers, min_size=len(names), max_size=len(names))
    series = draw(st.lists(st.builds(Series, labels, values), max_size=3))
    counts = [[draw(st.sampled_from([0, 3, 10**12])) for _ in names] for _ in names]
    kinds = [Bars("", names, series, axis, dots, line) for dots, line in ((False, None), (True, 0))]
    return draw(st.sampled_from([*kinds, Lines("", names, series, axis), Heatmap("", names, names, counts, axis)]))


@given(charts(), st.sampled_from([340, 680]))
def test_every_shape_is_inside_the_drawing(chart, width):
    drawing = draw(chart, width)
    for shape in drawing.shapes:
        points = shape.points if isinstance(shape, Stroke | Area) else [shape[:2]]
        if isinstance(shape, Box):
            assert min(shape.width, shape.height) > 0
            points = [*points, (shape.x + shape.width, shape.y + shape.height)]
        if isinstance(shape, Label) and not shape.upright:
            left = shape.x - text_width(shape.text) * {"start": 0, "middle": 0.5, "end": 1}[shape.anchor]
            points = [(left, shape.y), (left + text_width(shape.text), shape.y)]
        assert all(-1 <= x <= width + 1 and 0 <= y <= drawing.height for x, y in points), shape


def test_a_mark_stands_where_the_axis_says():
    chart = Bars("", ["a"], [Series("", [Number(0.4, True, (0.2, 0.6))])], dots=True, reach=(0, 1))
    ticks = {label.text: label.x for label in shapes_of(chart, Label)}
    (dot,) = shapes_of(chart, Dot)
    (interval,) = (each for each in shapes_of(chart, Stroke) if each.width == 2)
    assert [dot.x, *(x for x, _ in interval.points)] == pytest.approx([ticks["40"], ticks["20"], ticks["60"]])


def test_undefined_and_infinite_values_are_named_and_not_drawn():
    chart = Bars("", list("abcd"), [Series("", [Number(None), Number(math.inf), Number(3e40), Number(1e40)])])
    assert len(shapes_of(chart, Box)) == 2
    assert {"undefined", "inf", "3e+40"} <= {label.text for label in shapes_of(chart, Label)}


def test_a_long_label_keeps_both_its_ends():
    short = fitted("model-" + "x" * 90 + "-v2", 120)
    assert (short[:6], short[-3:]) == ("model-", "-v2")
    assert 105 < text_width(short) <= 120


@pytest.mark.parametrize("width", [340, 680])
def test_a_line_names_both_its_ends_and_no_labels_touch(width):
    for size in range(2, 40):
        days = [f"{date(2026, 3, 1) + timedelta(day)}" for day in range(size)]
        shapes = draw(Lines("", days, [Series("", [Number(1)] * size)]), width).shapes
        shown = [each for each in shapes if isinstance(each, Label) and each.text in days]
        assert (shown[0].text, shown[-1].text) == (days[0], days[-1])
        assert all(right.x - left.x > text_width(left.text) for left, right in pairwise(shown))


def test_one_wide_interval_does_not_flatten_a_line():
    values = [Number(3 + day % 2, interval=(-90, 90) if day == 7 else (2.5, 4.5)) for day in range(30)]
    dots = shapes_of(Lines("", list(map(str, range(30))), [Series("", values)]), Dot)
    assert dots[0].y - dots[1].y > 50


def test_metrics_share_an_axis_only_with_their_scale():
    result = tg.evaluate(["bleu", "ter", "chrf"], outputs(0), REFERENCES)
    (chart,) = charts_of(scores_report({"a": result}, 0.9)).values()
    assert chart.labels == ["bleu", "chrf"]
    assert [(x.value, x.interval) for x in chart.series[0].values] == [
        (result[spec].value, result[spec].interval(0.9)) for spec in chart.labels
    ]


def test_differences_are_drawn_against_zero():
    systems = {"old": outputs(0), "new": REFERENCES, "other": outputs(3)}
    result = tg.compare(["chrf", "ter"], systems, REFERENCES)
    named = {name: System.of(Examples.of(each, REFERENCES)) for name, each in systems.items()}
    chart = charts_of(comparison_report(result, named))["ter: difference from old"]
    assert (chart.labels, chart.line) == (["new", "other"], 0)
    assert "lower is better" in chart.axis
    number, difference = chart.series[0].values[0], result["new"]["ter"]
    assert (number.value, number.interval) == (difference.delta, difference.interval())


def test_of_many_slices_and_systems_the_largest_and_best_are_drawn():
    topics = ["zz"] * 10 + [f"t{n}" for n in range(50)]
    results = {f"s{n}": tg.evaluate(["chrf"], outputs(n), REFERENCES, by={"topic": topics}) for n in range(4)}
    results["best"] = tg.evaluate(["chrf"], REFERENCES, REFERENCES, by={"topic": topics})
    chart = charts_of(scores_report(results, 0.95))["chrf by topic"]
    assert (chart.series[0].name, chart.labels[-1]) == ("best", "zz")
    assert "4 of 5 systems" in chart.notes[0]
    assert "the 10 largest of 51" in chart.notes[1]


def test_classes_left_out_of_a_matrix_are_counted():
    matrix = [[row + 1] * 30 for row in range(30)]
    (chart,) = plots.confusion("", list(map(str, range(30))), matrix, "gold", "predicted")
    assert (chart.rows[0], chart.columns[-1]) == ("5", "(5 more)")
    assert list(map(sum, chart.counts)) == list(map(sum, matrix[5:]))
    assert "25 commonest of 30" in chart.notes[-1]


def test_no_line_crosses_days_without_traffic(tmp_path):
    log = tg.FeedbackLog(tmp_path / "store.db")
    for day in (0, 1, 9, 10):
        log.record(id=f"a{day}", time=f"{date(2026, 3, 1) + timedelta(day)}T10:00:00Z", thumbs="up", rating=4)
    found = charts_of(feedback_report(log.report()))
    assert [len(each.points) for each in shapes_of(found["rating by day"], Stroke) if each.width == 2] == [2, 2]
    assert [each.value for each in found["Interactions by day"].series[0].values] == [1, 1, 0, 0, 1, 1]
    assert found["Rates"].labels == ["thumbs up %"]


def test_one_systems_criteria_share_an_axis_only_with_their_scale(cli, write):
    scores = {"clarity": 3, "tone": 2, "percent": 70}
    rows = (f"{item},ana,{name},{score + item % 2}" for item in range(6) for name, score in scores.items())
    page = cli("ratings", "summary", write("a.csv", ["item,rater,criterion,score", *rows]), "-f", "html").out
    drawn = [svg.partition("</svg>")[0] for svg in page.split('<svg class="wide"')[1:]]
    (clarity,) = (svg for svg in drawn if ">clarity<" in svg)
    assert (">tone<" in clarity, ">percent<" in clarity) == (True, False)
    assert any(">percent<" in svg for svg in drawn)
