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
    if degrees < 30:
        from scipy.special import stdtrit

        return float(stdtrit(degrees, probability))
    z = normal_quantile(probability)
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
    if degrees < 30:
        from scipy.special import stdtr

        return 2 * float(stdtr(degrees, -abs(t)))
    if math.isinf(t * t):
        return 0.0
    a = degrees - 0.5
    b, y = 48 * a * a, a * math.log1p(t * t / degrees)
    correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b)
    return 2 * normal_cdf(-((correction + y + 3) / b + 1) * math.sqrt(y))
