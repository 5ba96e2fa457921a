"""Quantiles of the normal and t distributions. Importing SciPy takes longer than scoring a test set."""

import math


def normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


def normal_quantile(probability: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(probability)


def t_quantile(probability: float, degrees: float) -> float:
    """Student's t. From 30 degrees of freedom a series in 1/degrees is right to about six digits.

    Reference: Abramowitz and Stegun, Handbook of Mathematical Functions, 26.7.5.
    """
    if degrees <= 0:
        return math.nan
    if degrees < 30 and not 0 < probability < 1:
        return math.copysign(math.inf, probability - 0.5)
    z = normal_quantile(probability)
    if degrees < 30:
        return math.copysign(_t_beyond(2 * min(probability, 1 - probability), degrees, abs(z)), z)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))


def t_tails(t: float, degrees: float) -> float:
    """The chance that Student's t lies beyond ±t.

    Reference: Hill (1970), Algorithm 395, doi:10.1145/355598.355599, for 30 degrees of freedom and more.
    """
    if degrees <= 0:
        return math.nan
    if math.isinf(t * t):
        return 0.0
    if degrees < 30:
        if t * t > degrees:
            return _incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5)
        return 1 - _incomplete_beta(t * t / (degrees + t * t), 0.5, degrees / 2)
    a = degrees - 0.5
    b, y = 48 * a * a, a * math.log1p(t * t / degrees)
    correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b)
    return 2 * normal_cdf(-((correction + y + 3) / b + 1) * math.sqrt(y))


def _t_beyond(tails: float, degrees: float, t: float) -> float:
    """Newton's method from a `t` that is too small. The tails are convex, so no step goes too far."""
    peak = math.exp(-_log_beta(degrees / 2, 0.5)) / math.sqrt(degrees)
    for _ in range(1000):
        step = (t_tails(t, degrees) - tails) / (2 * peak * (1 + t * t / degrees) ** (-(degrees + 1) / 2))
        t += step
        if not step > 1e-13 * t:
            break
    return t


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """Regularised, by its power series, for x up to a half."""
    total, term, n = 1.0, 1.0, 0
    while term > 1e-17 * total:
        term *= (a + b + n) / (a + 1 + n) * x
        total, n = total + term, n + 1
    return total * math.pow(x, a) * math.pow(1 - x, b) / (a * math.exp(_log_beta(a, b)))


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
