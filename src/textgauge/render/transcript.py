"""A conversation as blocks, which every format can write."""

from collections.abc import Iterable

from textgauge.data.conversations import Message, turns_of
from textgauge.render.blocks import Highlighted


def transcript_blocks(messages: Iterable[Message]) -> list[Highlighted]:
    """A block for what each message says, and one for each tool that it calls. `messages` are in OpenAI's shape.

    >>> [(block.label, block.text) for block in transcript_blocks([{"role": "assistant", "tool_calls": ["cancel"]}])]
    [('assistant calls', 'cancel')]
    """
    return [Highlighted(turn.speaker, turn.text, role=turn.role) for turn in turns_of(messages)]
