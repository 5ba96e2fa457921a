"""The rubrics that come with textgauge."""

from dataclasses import replace

from textgauge.errors import InputError, shown
from textgauge.rubrics.rubric import Criterion, Rubric

ASSERTION = "pass"  # the name of an assertion's one criterion


def _criterion(name: str, question: str, *levels: str) -> Criterion:
    return Criterion(name, question, (1, len(levels)), tuple(enumerate(levels, 1)))


_ACCURACY = _criterion(
    "accuracy",
    "Are the response's facts and reasoning correct?",
    "The main claims are wrong or made up.",
    "Serious errors outweigh what is right.",
    "The main point is right, but an error could mislead.",
    "Correct, apart from a slip that changes nothing important.",
    "Everything stated is correct.",
)
_RELEVANCE = _criterion(
    "relevance",
    "Does the response address what was asked?",
    "It is about something else.",
    "It touches the subject but misses the request.",
    "It addresses the request, among much that does not.",
    "It addresses the request, with a small detour.",
    "All of it serves the request.",
)
_CLARITY = _criterion(
    "clarity",
    "Is the response easy to follow?",
    "Its meaning cannot be made out.",
    "The reader has to guess at much of it.",
    "It can be followed with effort.",
    "It is clear, apart from an awkward spot or two.",
    "It is well ordered and understood on first reading.",
)
_COMPLETENESS = _criterion(
    "completeness",
    "Does the response cover all that the request needs? Length alone earns nothing.",
    "Nothing that is needed is there.",
    "Most of what is needed is missing.",
    "The core is there, but an important part is missing.",
    "Only a minor point is missing.",
    "Nothing that is needed is missing.",
)
_FAITHFULNESS = _criterion(
    "faithfulness",
    "Does the response agree with the reference in substance? Other wording is fine.",
    "It contradicts the reference on the main point.",
    "It departs from the reference on several points that matter.",
    "It agrees on the main point, but distorts or invents another that matters.",
    "It agrees, apart from a minor detail.",
    "It neither contradicts nor distorts the reference.",
)
_FLUENCY = _criterion(
    "fluency",
    "Is the language grammatical and natural?",
    "It is too broken to read.",
    "Frequent mistakes get in the way.",
    "It is readable, with mistakes or stiffness that stand out.",
    "It reads well, with a rare slip.",
    "It reads as a skilled writer's would.",
)
_GROUNDED = _criterion(
    "grounded",
    "Is the response supported by the given context? A claim that is true but not in the context is unsupported.",
    "The context contradicts the main claim, or supports none of the response.",
    "Most claims have no support in the context.",
    "The main claim is supported, but another that matters is not.",
    "All is supported but a minor detail.",
    "Every claim is stated in the context or follows from it.",
)
HELPFULNESS = Criterion("helpfulness", "Does the response leave the asker able to do what they set out to do?")

_RUBRICS = (
    Rubric("quality", (_ACCURACY, _RELEVANCE, _CLARITY, _COMPLETENESS), "How good a response is, on its own merits."),
    Rubric(
        "reference",
        (
            replace(_RELEVANCE, weight=0.30),
            replace(_FAITHFULNESS, weight=0.35),
            replace(_COMPLETENESS, weight=0.20),
            replace(_FLUENCY, weight=0.15),
        ),
        "How good a response is, measured against a reference answer.",
    ),
    Rubric("grounded", (_GROUNDED,), "Whether a response keeps to its sources.", needs_context=True),
)
BUILT_IN = {rubric.name: rubric for rubric in _RUBRICS}


def assertion_rubric(sentence: str) -> Rubric:
    """A rubric with one yes-or-no criterion, "pass". A grade's `overall` is then 1 or 0.

    Args:
        sentence: What must be true of the response.

    >>> assertion_rubric("promises no refund").criteria[0].description
    'Does the response meet this requirement? Requirement: promises no refund'
    """
    if not isinstance(sentence, str) or not sentence.strip():
        fix = 'say what must be true of the response, as in "promises no refund".'
        raise InputError(f"{shown(sentence)} is not a sentence.", place="assert", fix=fix)
    question = f"Does the response meet this requirement? Requirement: {sentence.strip()}"
    return Rubric("assert", (Criterion(ASSERTION, question, (0, 1), yes_no=True),))
