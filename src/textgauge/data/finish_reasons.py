"""Finish reasons: which of them make a reply an answer, and where APIs and logs keep them."""

import json
from typing import Any, Literal, NamedTuple, TypeAlias

from textgauge.data.cells import is_gap
from textgauge.data.columns import follow
from textgauge.data.table import ABSENT

Status: TypeAlias = Literal["complete", "truncated", "refused", "failed"]

CUT_OFF = "the reply was cut off at the token limit; raise max_tokens"
ONLY_REASONING = "the reply holds reasoning but no answer"

# As the vendors and the compatible servers spell them. Any other reason is a failure.
_COMPLETE = frozenset(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"))
_CALLING = ("tool_calls", "tool_use", "function_call", "tool_call")
_AT_THE_LIMIT = ("length", "max_tokens", "max_output_tokens")
_AT_THE_CONTEXT = ("model_length", "model_context_window_exceeded")
_REFUSED = ("content_filter", "refusal")
_LONGEST_SHOWN = 200

# The first that a record has counts: beside its finish reason, vLLM's `stop_reason` is the text that ended the reply.
REASON_PATHS = (
    "finish_reason",
    "choices.0.finish_reason",
    "stop_reason",
    "delta.stop_reason",  # an event of Anthropic's
    "done_reason",  # Ollama
    "incomplete_details.reason",  # OpenAI's Responses
    "response.incomplete_details.reason",
    "candidates.0.finishReason",  # Gemini
    "candidates.0.finish_reason",
    "stopReason",  # Bedrock
    "finishReason",  # promptfoo
    "choices.0.stop_reason",  # inspect_ai
)
_STEPS = [path.split(".") for path in REASON_PATHS]
_FIRST_STEPS = frozenset(("refusal", "choices", "object", "response_metadata", *(steps[0] for steps in _STEPS)))


class Ending(NamedTuple):
    status: Status
    error: str | None = None  # why the reply is no answer


COMPLETE = Ending("complete")


def ending(reason: object, *, calls_tools: bool = False) -> Ending:
    """What a finish reason makes of a reply.

    >>> ending("STOP").status, ending("repetition").error
    ('complete', 'the reply is unfinished (finish reason "repetition")')
    """
    name = str(reason).lower().removeprefix("finishreason.").replace("-", "_")  # Google's SDK prints an enum
    if name in _COMPLETE or (calls_tools and name in _CALLING):
        return COMPLETE
    if name in _AT_THE_LIMIT:
        return Ending("truncated", CUT_OFF)
    if name in _AT_THE_CONTEXT:
        return Ending("truncated", "the reply was cut off at the end of the model's context")
    if name in _REFUSED:
        return refusal(name)
    shown = json.dumps(reason, default=str)
    if len(shown) > _LONGEST_SHOWN:
        return Ending("failed", "the reply is unfinished")
    return Ending("failed", f"the reply is unfinished (finish reason {shown})")


def refusal(words: object) -> Ending:
    return Ending("refused", f"the model refused: {words}")


def recorded_ending(*records: Any) -> Ending:
    """The first bad ending that these answers, messages or rows record.

    A log may leave out the reason, or the calls that a reason speaks of, so neither counts against a reply.

    >>> recorded_ending({"text": "Hi."}, {"stop_reason": "tool_use"}).status
    'complete'
    >>> recorded_ending({"choices": [{"finish_reason": "model_length"}]}).status
    'truncated'
    """
    return next((found for found in map(_ending_of, records) if found.error), COMPLETE)


def _ending_of(record: Any) -> Ending:
    if not isinstance(record, dict) or _FIRST_STEPS.isdisjoint(record):
        return COMPLETE
    reasons = [follow(record, steps) for steps in _STEPS]
    if record.get("object") == "response":
        reasons.append(record.get("status"))
    # inspect_ai writes "unknown" where a provider gives no reason.
    stated = (reason for reason in reasons if reason is not ABSENT and not is_gap(reason) and reason != "unknown")
    if (found := ending(next(stated, "stop"), calls_tools=True)).error:
        return found
    if record.get("role") == "assistant" and record.get("refusal"):
        return refusal(record["refusal"])
    # LangChain keeps the reason in a message's metadata.
    return recorded_ending(follow(record, ["choices", "0", "message"]), record.get("response_metadata"))
