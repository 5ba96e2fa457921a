"""The built-in metrics as typed classes. Each loads when it is first used."""

from typing import TYPE_CHECKING

from textgauge.core.plug_ins import Entry

if TYPE_CHECKING:
    from textgauge.metrics.classification.accuracy import Accuracy as Accuracy
    from textgauge.metrics.classification.accuracy import BalancedAccuracy as BalancedAccuracy
    from textgauge.metrics.classification.accuracy import Kappa as Kappa
    from textgauge.metrics.classification.accuracy import Mcc as Mcc
    from textgauge.metrics.classification.calibration import AveragePrecision as AveragePrecision
    from textgauge.metrics.classification.calibration import Brier as Brier
    from textgauge.metrics.classification.calibration import Ece as Ece
    from textgauge.metrics.classification.calibration import LogLoss as LogLoss
    from textgauge.metrics.classification.calibration import RocAuc as RocAuc
    from textgauge.metrics.classification.f_score import F1 as F1
    from textgauge.metrics.classification.f_score import Precision as Precision
    from textgauge.metrics.classification.f_score import Recall as Recall
    from textgauge.metrics.embedding.bertscore import BertScore as BertScore
    from textgauge.metrics.embedding.moverscore import MoverScore as MoverScore
    from textgauge.metrics.embedding.similarity import Similarity as Similarity
    from textgauge.metrics.extraction.set_f1 import SetF1 as SetF1
    from textgauge.metrics.likelihood.perplexity import BitsPerByte as BitsPerByte
    from textgauge.metrics.likelihood.perplexity import BitsPerCharacter as BitsPerCharacter
    from textgauge.metrics.likelihood.perplexity import Perplexity as Perplexity
    from textgauge.metrics.overlap.bleu import Bleu as Bleu
    from textgauge.metrics.overlap.chrf import Chrf as Chrf
    from textgauge.metrics.overlap.chrf import ChrfPlusPlus as ChrfPlusPlus
    from textgauge.metrics.overlap.cider import Cider as Cider
    from textgauge.metrics.overlap.diversity import Distinct as Distinct
    from textgauge.metrics.overlap.diversity import SelfBleu as SelfBleu
    from textgauge.metrics.overlap.error_rate import Cer as Cer
    from textgauge.metrics.overlap.error_rate import Wer as Wer
    from textgauge.metrics.overlap.meteor import Meteor as Meteor
    from textgauge.metrics.overlap.rouge import RougeL as RougeL
    from textgauge.metrics.overlap.rouge import RougeLsum as RougeLsum
    from textgauge.metrics.overlap.rouge import RougeN as RougeN
    from textgauge.metrics.overlap.rouge_pairwise import RougeS as RougeS
    from textgauge.metrics.overlap.rouge_pairwise import RougeSU as RougeSU
    from textgauge.metrics.overlap.rouge_pairwise import RougeW as RougeW
    from textgauge.metrics.overlap.ter import Ter as Ter
    from textgauge.metrics.qa.choice import ChoiceAccuracy as ChoiceAccuracy
    from textgauge.metrics.qa.matching import ExactMatch as ExactMatch
    from textgauge.metrics.qa.matching import TokenF1 as TokenF1
    from textgauge.metrics.qa.math_match import MathMatch as MathMatch
    from textgauge.metrics.qa.numeric_match import NumericMatch as NumericMatch
    from textgauge.metrics.ranking.measures import Hit as Hit
    from textgauge.metrics.ranking.measures import Map as Map
    from textgauge.metrics.ranking.measures import Mrr as Mrr
    from textgauge.metrics.ranking.measures import Ndcg as Ndcg
    from textgauge.metrics.ranking.measures import PrecisionAtK as PrecisionAtK
    from textgauge.metrics.ranking.measures import RecallAtK as RecallAtK
    from textgauge.metrics.tagging.entities import ConllScore as ConllScore
    from textgauge.metrics.tagging.entities import EntityF1 as EntityF1
    from textgauge.metrics.tagging.entities import PartialF1 as PartialF1
    from textgauge.metrics.tagging.entities import SpanF1 as SpanF1
    from textgauge.metrics.tagging.entities import TypeF1 as TypeF1
    from textgauge.metrics.tagging.tag_accuracy import TagAccuracy as TagAccuracy
    from textgauge.metrics.tools.tool_match import ToolF1 as ToolF1
    from textgauge.metrics.tools.tool_match import ToolMatch as ToolMatch
    from textgauge.metrics.values.mean import Mean as Mean
    from textgauge.metrics.values.sampling import AllPassAtK as AllPassAtK
    from textgauge.metrics.values.sampling import PassAtK as PassAtK

# The order is that of every list of metrics.
CATALOG = (
    Entry("bleu", f"{__name__}.overlap.bleu:Bleu"),
    Entry("chrf", f"{__name__}.overlap.chrf:Chrf"),
    Entry("chrf++", f"{__name__}.overlap.chrf:ChrfPlusPlus"),
    Entry("ter", f"{__name__}.overlap.ter:Ter"),
    Entry("meteor", f"{__name__}.overlap.meteor:Meteor"),
    *(Entry(f"rouge{order}", f"{__name__}.overlap.rouge:RougeN", {"order": order}) for order in range(1, 10)),
    Entry("rougeL", f"{__name__}.overlap.rouge:RougeL"),
    Entry("rougeLsum", f"{__name__}.overlap.rouge:RougeLsum"),
    Entry("rougeW", f"{__name__}.overlap.rouge_pairwise:RougeW"),
    Entry("rougeS", f"{__name__}.overlap.rouge_pairwise:RougeS"),
    Entry("rougeS4", f"{__name__}.overlap.rouge_pairwise:RougeS", {"skip": 4}),
    Entry("rougeSU", f"{__name__}.overlap.rouge_pairwise:RougeSU"),
    Entry("rougeSU4", f"{__name__}.overlap.rouge_pairwise:RougeSU", {"skip": 4}),
    Entry("wer", f"{__name__}.overlap.error_rate:Wer"),
    Entry("cer", f"{__name__}.overlap.error_rate:Cer"),
    Entry("cider", f"{__name__}.overlap.cider:Cider"),
    *(Entry(f"distinct{order}", f"{__name__}.overlap.diversity:Distinct", {"order": order}) for order in range(1, 5)),
    Entry("self_bleu", f"{__name__}.overlap.diversity:SelfBleu"),
    Entry("bertscore", f"{__name__}.embedding.bertscore:BertScore"),
    Entry("moverscore", f"{__name__}.embedding.moverscore:MoverScore"),
    Entry("similarity", f"{__name__}.embedding.similarity:Similarity"),
    Entry("perplexity", f"{__name__}.likelihood.perplexity:Perplexity"),
    Entry("bpc", f"{__name__}.likelihood.perplexity:BitsPerCharacter"),
    Entry("bpb", f"{__name__}.likelihood.perplexity:BitsPerByte"),
    Entry("accuracy", f"{__name__}.classification.accuracy:Accuracy"),
    Entry("balanced_accuracy", f"{__name__}.classification.accuracy:BalancedAccuracy"),
    Entry("precision", f"{__name__}.classification.f_score:Precision"),
    Entry("recall", f"{__name__}.classification.f_score:Recall"),
    Entry("f1", f"{__name__}.classification.f_score:F1"),
    Entry("kappa", f"{__name__}.classification.accuracy:Kappa"),
    Entry("mcc", f"{__name__}.classification.accuracy:Mcc"),
    Entry("log_loss", f"{__name__}.classification.calibration:LogLoss"),
    Entry("brier", f"{__name__}.classification.calibration:Brier"),
    Entry("ece", f"{__name__}.classification.calibration:Ece"),
    Entry("roc_auc", f"{__name__}.classification.calibration:RocAuc"),
    Entry("average_precision", f"{__name__}.classification.calibration:AveragePrecision"),
    Entry("set_f1", f"{__name__}.extraction.set_f1:SetF1"),
    Entry("exact_match", f"{__name__}.qa.matching:ExactMatch"),
    Entry("token_f1", f"{__name__}.qa.matching:TokenF1"),
    Entry("choice_accuracy", f"{__name__}.qa.choice:ChoiceAccuracy"),
    Entry("numeric_match", f"{__name__}.qa.numeric_match:NumericMatch"),
    Entry("math_match", f"{__name__}.qa.math_match:MathMatch"),
    Entry("mrr", f"{__name__}.ranking.measures:Mrr"),
    Entry("map", f"{__name__}.ranking.measures:Map"),
    Entry("ndcg", f"{__name__}.ranking.measures:Ndcg"),
    Entry("p", f"{__name__}.ranking.measures:PrecisionAtK"),
    Entry("r", f"{__name__}.ranking.measures:RecallAtK"),
    Entry("hit", f"{__name__}.ranking.measures:Hit"),
    Entry("entity_f1", f"{__name__}.tagging.entities:EntityF1"),
    Entry("span_f1", f"{__name__}.tagging.entities:SpanF1"),
    Entry("partial_f1", f"{__name__}.tagging.entities:PartialF1"),
    Entry("type_f1", f"{__name__}.tagging.entities:TypeF1"),
    Entry("conll_score", f"{__name__}.tagging.entities:ConllScore"),
    Entry("tag_accuracy", f"{__name__}.tagging.tag_accuracy:TagAccuracy"),
    Entry("pass", f"{__name__}.values.sampling:PassAtK"),
    Entry("all_pass", f"{__name__}.values.sampling:AllPassAtK"),
    Entry("tool_match", f"{__name__}.tools.tool_match:ToolMatch"),
    Entry("tool_f1", f"{__name__}.tools.tool_match:ToolF1"),
    Entry("mean", f"{__name__}.values.mean:Mean"),
    Entry("judge", "textgauge.judge.metric:JudgeMetric"),
    Entry("faithfulness", "textgauge.judge.rag.faithfulness:Faithfulness"),
    Entry("context_precision", "textgauge.judge.rag.context_precision:ContextPrecision"),
    Entry("context_recall", "textgauge.judge.rag.context_recall:ContextRecall"),
    Entry("answer_relevance", "textgauge.judge.rag.answer_relevance:AnswerRelevance"),
)


def _classes() -> dict[str, Entry]:
    return {entry.target.partition(":")[2]: entry for entry in CATALOG}


def __dir__() -> list[str]:
    return sorted(_classes())


if not TYPE_CHECKING:  # a type checker would take this for a promise that every name exists

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name[:1].isupper() and name in _classes():
            from textgauge.core.registry import find

            return find(_classes()[name].name).load()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
