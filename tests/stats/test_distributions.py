import math

import pytest
from scipy import stats

from textgauge.stats.distributions import t_quantile, t_tails


@pytest.mark.parametrize("degrees", [0.7, 1, 2, 2.5, 7, 29.9])
def test_students_t_equals_scipys_at_few_degrees(degrees):
    for probability in (1e-9, 0.025, 0.5, 0.51, 0.8, 0.975, 1 - 1e-7):
        assert t_quantile(probability, degrees) == pytest.approx(stats.t.ppf(probability, degrees), 1e-8, 1e-15)
    for t in (0, 1e-9, -0.5, 2, 5.4, 5.5, 80, 1e9, math.inf):
        assert t_tails(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), 1e-8)
    assert t_quantile(1, degrees) == math.inf
