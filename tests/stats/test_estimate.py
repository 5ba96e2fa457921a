from textgauge.stats.estimate import Estimate


def test_an_estimate_rounds_a_half_as_reports_do():
    estimate = Estimate(1 / 32, n=32, interval_at=lambda level: (-1 / 32, 5 / 32))
    assert repr(estimate) == "0.0313 (95% interval -0.0313 to 0.1563, n = 32)"
