"""The input of the tool metrics: the calls that were made, and those that were expected."""

from collections.abc import Callable, Mapping
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.data.conversations import ToolCall, is_message, steps_in
from textgauge.errors import ExampleError, InputError, shown
from textgauge.metrics.tools.arguments import check_pattern
from textgauge.metrics.tools.pairing import Steps


def made_steps(value: Any) -> Steps:
    """From calls or messages. Nothing at all is no call, as in a provider's `"tool_calls": null`."""
    return [] if is_missing(value) else steps_in(value)


def expected_steps(value: Any) -> Steps:
    """Raises `InputError` for whatever would otherwise expect less than its author meant."""
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        raise InputError("the expected calls are missing.", fix="write [] where no call is expected.")
    steps = steps_in(value)
    listed = spelled_structure(value) if isinstance(value, str) else value
    for given in listed if isinstance(listed, list | tuple) else [listed]:
        is_bare = isinstance(given, Mapping) and "name" in given and "type" not in given and not is_message(given)
        if is_bare and ToolCall.of(given).arguments is None:
            for key in (key for key, stated in given.items() if key != "name" and stated is not None):
                cause = f'the expected call of {given["name"]} has "{key}" but no arguments, so it would take any.'
                raise InputError(cause, fix='put them under "arguments", as in {"arguments": {"id": "A7"}}.')
    for call in (call for step in steps for call in step):
        if call.error:
            raise InputError(f"the expected call of {call.name} cannot be used: {call.error}", fix="mend it.")
        check_pattern(call.arguments)
    return steps


def _read(reader: Callable[[Any], Steps], value: Any, column: str, index: int) -> Steps:
    try:
        return reader(value)
    except InputError as error:
        raise ExampleError(error.cause, column, index, fix=f"{error.fix} [] stands for no call.") from None
    except RecursionError:
        raise ExampleError(f"{shown(value)} is nested too deeply.", column, index) from None


class CallInput(InputKind[list[tuple[Steps, Steps]]]):
    name = "tool_calls"
    prediction = "a list of tool calls, or of messages that hold them"
    reference = 'a list of expected calls, each as {"name": ..., "arguments": {...}}'

    def read(self, examples: Examples) -> list[tuple[Steps, Steps]]:
        pairs = enumerate(zip(examples.predictions, examples.references or [], strict=True))
        return [
            (_read(made_steps, made, "predictions", index), _read(expected_steps, expected, "references", index))
            for index, (made, expected) in pairs
        ]


CALLS = CallInput()
