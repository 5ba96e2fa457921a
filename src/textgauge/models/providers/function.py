"""`python:module:function`, and any callable, sync or async."""

import asyncio
import copy
import hashlib
import inspect
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

from textgauge.errors import InputError, ModelError
from textgauge.models import background
from textgauge.models.chat import Options, Provider, Reply, Request, read_options
from textgauge.models.faults import CallError, brief, is_transient, transient_error
from textgauge.models.importing import load_function
from textgauge.models.returned import reply_of

_TRANSIENT_NAMES = {"ConnectionError", "TimeoutError", "APIConnectionError", "TransportError", "Timeout"}


class Function(Provider):
    """It gets the prompt, or the list of messages where there are several."""

    is_application = True

    def __init__(self, function: Callable[..., Any], name: str | None = None, options: Options | None = None) -> None:
        self.function = function
        self.name = name or _name_of(function)
        self.options = options or Options()
        self.can_be_cancelled = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        try:
            inspect.signature(function).bind("")
        except ValueError:  # a built-in that does not tell
            pass
        except TypeError as error:
            fix = "let it take one argument, the prompt."
            raise InputError(f"it cannot be called with a prompt: {error}.", place=self.signature, fix=fix) from None

    @classmethod
    def from_spec(cls, name: str, options: Mapping[str, object]) -> Self:
        return cls(load_function(name), name, read_options(Options, options))

    @property
    def signature(self) -> str:
        return f"python:{self.name}"

    def payload(self, request: Request) -> Any:
        return request.last_turn if len(request.messages) == 1 else list(request.messages)

    async def send(self, payload: Any, timeout: float) -> Reply:
        call = partial(self.function, copy.deepcopy(payload))  # applications append to the messages they get
        try:
            result, latency = (call(), None) if self.can_be_cancelled else await background.timed(call)
            if inspect.isawaitable(result):
                result, latency = await asyncio.wrap_future(background.submit_users(_timed(result)))
        except (ModelError, background.UserInterruptError):
            raise
        except Exception as error:
            raise _meaning(error) from None
        return replace(reply_of(result), latency=latency)


async def _timed(work: Awaitable[Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return await work, time.perf_counter() - start


def _meaning(error: Exception) -> Exception:
    """A bug would only happen again. The errors of the usual HTTP clients and SDKs are known by their shape."""
    cause = brief(f"{type(error).__name__}: {error}")
    response = getattr(error, "response", None)
    status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
    if status == 401:
        return ModelError(cause, fix="check the key that the function uses.")
    if isinstance(status, int) and is_transient(status):
        return transient_error(cause, status, getattr(response, "headers", None) or {})
    transient = any(cls.__name__ in _TRANSIENT_NAMES for cls in type(error).__mro__)
    return CallError(cause, "transient" if transient else "request")


def _name_of(function: Any) -> str:
    """Lambdas, closures and partials share their names, so a digest of what they hold tells them apart."""
    held: list[Any] = []
    while isinstance(function, partial):
        held += [*function.args, *function.keywords.items()]
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    owner = getattr(function, "__self__", None if named is function else function)
    held += getattr(owner, "__dict__", {}).items() if owner is not None and not inspect.ismodule(owner) else []
    if "<" in named.__qualname__ and inspect.isfunction(function):
        code = function.__code__
        held += [code.co_code, code.co_names, *code.co_consts, function.__defaults__]
        held += inspect.getclosurevars(function).nonlocals.items()
    name = f"{getattr(named, '__module__', 'builtins')}:{named.__qualname__}"
    constants = [value for value in held if _is_constant(value)]
    return f"{name}#{hashlib.sha256(ascii(constants).encode()).hexdigest()[:8]}" if constants else name


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if isinstance(value, tuple) else isinstance(value, str | bytes | int | float)
