"""A case's `max_latency` and `max_cost`."""

from textgauge.suites.checks.base import Check, Trial, Verdict


def _at_most(used: float, limit: float, unit: str = "") -> Verdict:
    within = used <= limit or round(used, 12) <= limit
    return Verdict(within, f"{used:.4g}{unit} is {'within' if within else 'above'} {limit:g}{unit}")


class MaxLatency(Check):
    kind = "max_latency"

    def judge(self, trial: Trial) -> Verdict:
        if trial.reply.latency is None:
            return Verdict(None, "the reply's latency is not known")
        return _at_most(trial.reply.latency, self.target, " s")


class MaxCost(Check):
    kind = "max_cost"

    def judge(self, trial: Trial) -> Verdict:
        if trial.cost is None:
            return Verdict(None, "the reply does not say how many tokens it took, so its cost is not known")
        return _at_most(trial.cost, self.target)
