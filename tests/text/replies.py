"""Replies with reasoning, for the tests of everything that reads them."""

# Each takes the reasoning, then the answer.
WRAPPINGS = [
    "<think>{}</think>{}",
    "\n<think>\n{}\n</think>\n\n{}",
    "<thinking>{}</thinking> {}",
    "<mm:think>{}</mm:think>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<reasoning>{}</reasoning>{}",
    "{}</think>{}",
    "{} </think> {}",
    "{}\n</mm:think>\n{}",
    "{}[/THINK]{}",
    "{}◁/think▷{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "<|start|>assistant<|channel|>analysis<|message|>{}<|end|>"
    "<|start|>assistant<|channel|>final <|constrain|>json<|message|>{}",
    "{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "analysis{}assistantfinal{}",
    "{}assistantfinal{}",
]
UNFINISHED = [
    "<think>Lima",
    " <thinking>\nIs it Lima? I would close with `</thinking>` but",
    "[THINK]Lima",
    "◁think▷Lima",
    "<think>a</think><think>Lima",
    "Sure! <think>Is it Lima",
    "<think> is the capital Lima?",
    "Let me see.\n<think>Lima",
    "<|channel|>analysis<|message|>Lima<|end|>",
    "analysisThe user wants Lima",
]
MENTIONS = [
    "Models put reasoning in <think> tags.",
    "Wrap it in <think> and </think> before the answer.",
    "Write <think>your thoughts</think> first.",
    "The block ends with </think>.",
    "A stray </think> can leak.",
    "Use `<think>` and `</think>`.",
    'It prints "</think>" at the end.',
    "Like so:\n```xml\n<think>a</think>\n```\nDone.",
    "```\n<think>\n```",
    "<think> is the tag that opens it.",
    '{"text": "Hm.</think>Lima"}',
    "<reflection>My year.</reflection>",
    "<r><reasoning>a</reasoning><city>Lima</city></r>",
    "analysis of variance [1] shows a < b",
]
