import json

import pytest

from textgauge import InputError
from textgauge.data.conversations import ToolCall, read_messages, steps_in, tool_calls_in, transcript

ARGUMENTS = {"id": "A7"}
CALL = {"id": "c1", "type": "function", "function": {"name": "get_order", "arguments": '{"id": "A7"}'}}
OPENAI = [
    {"role": "user", "content": "Where is A7?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "sent"},
    {"role": "assistant", "content": "It was sent."},
]
SPELLINGS = {
    "openai": OPENAI,
    "anthropic": [
        {"role": "user", "content": [{"type": "text", "text": "Where is A7?"}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "get_order", "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "sent"}]},
        {"role": "assistant", "content": "It was sent."},
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Where is A7?"}]},
        {"type": "function_call", "id": "fc", "call_id": "c1", "name": "get_order", "arguments": '{"id": "A7"}'},
        {"type": "function_call_output", "call_id": "c1", "output": "sent"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "It was sent."}]},
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Where is A7?"}]},
        {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "get_order", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c1", "response": "sent"}}]},
        {"role": "model", "parts": [{"text": "It was sent."}]},
    ],
    "bedrock": [
        {"role": "user", "content": [{"text": "Where is A7?"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "get_order", "input": ARGUMENTS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "sent"}]}}]},
        {"role": "assistant", "content": [{"text": "It was sent."}]},
    ],
    "opentelemetry": [
        {"role": "user", "parts": [{"type": "text", "content": "Where is A7?"}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c1", **CALL["function"]}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "sent"}]},
        {"role": "assistant", "parts": [{"type": "text", "content": "It was sent."}]},
    ],
}


@pytest.mark.parametrize("messages", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_is_one_conversation(messages):
    assert read_messages(messages) == read_messages(json.dumps(messages)) == OPENAI
    assert tool_calls_in(messages) == [ToolCall("get_order", ARGUMENTS, "c1")]


def test_a_transcript_shows_calls_results_and_what_is_no_text():
    picture = {"role": "user", "name": "Ana", "content": [{"type": "text", "text": "See"}, {"type": "image_url"}]}
    assert transcript([*OPENAI, picture]).splitlines() == [
        "user: Where is A7?",
        'assistant calls: get_order(id="A7")',
        "tool (get_order): sent",
        "assistant: It was sent.",
        "user (Ana): See [image_url]",
    ]


def test_calls_of_one_message_are_one_step():
    item = {"type": "function_call", "name": "a", "arguments": ""}
    assert list(map(len, steps_in([{"role": "assistant", "tool_calls": [CALL, CALL]}, *OPENAI]))) == [2, 1]
    assert list(map(len, steps_in([OPENAI[0], item, item]))) == [2]
    assert list(map(len, steps_in([CALL, CALL]))) == [1, 1]


@pytest.mark.parametrize("written", ['{"id": "A7"', "[1]", "7"])
def test_unusable_arguments_are_kept_with_the_reason(written):
    call = ToolCall.of({"name": "get_order", "arguments": written})
    assert call.arguments == written
    assert "JSON" in call.error
    assert ToolCall.of(call.to_dict()) == ToolCall.of(call.to_openai()) == call


def test_a_tools_result_that_is_a_list_is_not_taken_for_parts():
    (message,) = read_messages([{"role": "tool", "content": [{"id": 1}, {"id": 2}]}])
    assert message["content"] == '[{"id": 1}, {"id": 2}]'


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([{"arguments": {}}], "names no tool"),
        ("Let me check.", "is text"),
        ([OPENAI[0], {"role": "asistant"}], 'message 2: .*\n.*did you mean "assistant"'),
        ([OPENAI[0], {"content": "Hi"}], 'message 2: .* has no "role"'),
    ],
)
def test_what_is_no_call_or_message_is_refused(value, words):
    with pytest.raises(InputError, match=words):
        tool_calls_in(value)
