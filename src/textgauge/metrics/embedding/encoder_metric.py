"""What every metric with an encoder does about a text that is too long for the model, or in a language it lacks."""

from dataclasses import dataclass
from typing import Literal

from textgauge.core.options import option
from textgauge.core.rows import Flag
from textgauge.core.text_metric import TextMetric
from textgauge.messages import SpecOption, Term
from textgauge.metrics.local_model import LocalModelMetric
from textgauge.text.characters import compiled
from textgauge.text.languages import language_code

MOST = 0.5  # of a text's tokens

NOT_KNOWN = "most tokens of a text are unknown to the model"
NOT_ITS_SCRIPT = "the model is for English, and the reference is in another script"
NOT_FINITE = "the model gave numbers that are not finite"

_CHOOSE_A_MODEL = (
    Term("set_language", "Use ", SpecOption("lang"), " or ", SpecOption("model"))
    + " to choose a model for this language."
)
MOSTLY_UNKNOWN = Flag(
    "mostly_unknown",
    "most of a text is not in the model's vocabulary",
    "unknown words all look alike to it, so that text is not compared. " + _CHOOSE_A_MODEL,
)
UNKNOWN_TOKENS = Flag(
    "unknown_tokens",
    "much of a text is not in the model's vocabulary",
    "unknown words all look alike to it. " + _CHOOSE_A_MODEL,
)
OTHER_SCRIPT = Flag(
    "other_script",
    "an English model met a reference that is mostly not in Latin letters",
    "its scores say little there, so by default that text is not compared. " + _CHOOSE_A_MODEL,
)


def truncation_flag(limit: int) -> Flag:
    return Flag(
        "truncated",
        f"a text was truncated to the model's limit of {limit} tokens",
        "what follows is not compared. textgauge's own default reads it all, in windows.",
    )


def is_other_script(text: str) -> bool:
    if text.isascii():
        return False
    return len(compiled(r"[\p{L}--\p{Latin}]").findall(text)) > len(compiled(r"\p{Latin}").findall(text))


@dataclass(frozen=True, kw_only=True)
class EncoderMetric(TextMetric, LocalModelMetric):
    lang: str = option("en", "The language of the texts.")
    truncate: bool = option(False, "Cut a long text at the model's limit, instead of reading it all in windows.")
    unknown: Literal["unscored", "score"] = option(
        "unscored", "What becomes of a text most of whose tokens, or whose script, the model does not know."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set_field("lang", language_code(self.lang))

    def reason_to_skip(self, unknown_share: float, is_foreign: bool) -> str | None:
        """Why a pair is not compared, from its larger share of unknown tokens and its reference's script."""
        if self.unknown == "score":
            return None
        if unknown_share > MOST:
            return NOT_KNOWN
        return NOT_ITS_SCRIPT if is_foreign else None
