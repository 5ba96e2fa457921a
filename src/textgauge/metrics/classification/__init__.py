"""Metrics for predicted labels and for class probabilities."""

from typing import TYPE_CHECKING

from textgauge.core.registry import Entry

if TYPE_CHECKING:
    from textgauge.metrics.classification.accuracy import Accuracy as Accuracy
    from textgauge.metrics.classification.accuracy import BalancedAccuracy as BalancedAccuracy
    from textgauge.metrics.classification.agreement import Kappa as Kappa
    from textgauge.metrics.classification.agreement import Mcc as Mcc
    from textgauge.metrics.classification.calibration import Brier as Brier
    from textgauge.metrics.classification.calibration import Ece as Ece
    from textgauge.metrics.classification.calibration import LogLoss as LogLoss
    from textgauge.metrics.classification.curves import AveragePrecision as AveragePrecision
    from textgauge.metrics.classification.curves import RocAuc as RocAuc
    from textgauge.metrics.classification.f_score import F1 as F1
    from textgauge.metrics.classification.f_score import Precision as Precision
    from textgauge.metrics.classification.f_score import Recall as Recall

CATALOG: tuple[Entry, ...] = (
    Entry("accuracy", f"{__name__}.accuracy:Accuracy"),
    Entry("balanced_accuracy", f"{__name__}.accuracy:BalancedAccuracy"),
    Entry("precision", f"{__name__}.f_score:Precision"),
    Entry("recall", f"{__name__}.f_score:Recall"),
    Entry("f1", f"{__name__}.f_score:F1"),
    Entry("kappa", f"{__name__}.agreement:Kappa"),
    Entry("mcc", f"{__name__}.agreement:Mcc"),
    Entry("log_loss", f"{__name__}.calibration:LogLoss"),
    Entry("brier", f"{__name__}.calibration:Brier"),
    Entry("ece", f"{__name__}.calibration:Ece"),
    Entry("roc_auc", f"{__name__}.curves:RocAuc"),
    Entry("average_precision", f"{__name__}.curves:AveragePrecision"),
)
