"""Which models are kin. A judge tends to favour what its own family wrote."""

import re
from collections.abc import Iterable

# The provider says nothing: `openai:` reaches any compatible server.
_FAMILIES = {
    "Claude": "claude",
    "DeepSeek": "deepseek",
    "Gemini": "gemini|gemma|palm|bard",
    "Llama": "(?:code|tiny)?llama|vicuna|alpaca",
    "Mistral": "mistral|mixtral|ministral|magistral|codestral",
    "Qwen": "qwen|qwq",
    "Phi": "phi",
    "Grok": "grok",
    "Command": "command",
    "Falcon": "falcon",
    "SmolLM": "smollm",
    "GPT": r"(?:chat)?gpt(?![-_ ]?(?:neo|j\b|4all))|o[1-9](?!\d)|davinci",
}
_PATTERNS = {name: re.compile(rf"(?<![a-z0-9])(?:{words})(?![a-z])") for name, words in _FAMILIES.items()}


def model_name(model: str) -> str:
    """A model's spec without its provider and options."""
    return re.sub(r"^(?:openai|anthropic|hf|python):", "", model.partition(",")[0].strip(), flags=re.I)


def family(model: str) -> str:
    """The family that a model's name shows, or else the name itself.

    >>> family("openai:gpt-4o,temperature=0"), family("openai:meta-llama/Llama-3.1-8B"), family("Ours")
    ('GPT', 'Llama', 'ours')
    """
    name = model_name(model).casefold()
    return next((each for each, pattern in _PATTERNS.items() if pattern.search(name.rpartition("/")[2])), name)


def kinship_warnings(judges: Iterable[str], authors: Iterable[str]) -> list[str]:
    written_by = list(dict.fromkeys(authors))
    return [
        f"the judge {model_name(judge)} and the author {model_name(author)} are of one model family, and judges tend "
        "to favour their own. Use a judge of another family, or measure it with `textgauge judge audit`."
        for judge in dict.fromkeys(judges)
        for author in written_by
        if family(judge) == family(author)
    ]
