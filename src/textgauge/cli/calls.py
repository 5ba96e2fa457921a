"""What the commands of suites and judges share: above all, the options that limit calls to models."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

_OPTIONS = {
    "cache": (str, "DIR", "The reply cache. Default: .textgauge/cache."),
    "app_version": (str, "TEXT", "Cache a function or application under this version."),
    "concurrency": (int, "N", "Calls under way at once. Default: 8."),
    "requests_per_minute": (float, "N", "Start calls no faster than this."),
    "timeout": (float, "SECONDS", "For each attempt. Default: 120."),
    "retries": (int, "N", "Further attempts after a passing fault. Default: 7."),
    "max_calls": (int, "N", "Stop after N calls, retries included."),
    "max_total_tokens": (int, "N", "Stop before using more than N tokens."),
    "max_cost": (float, "AMOUNT", "Stop before spending more, at the model's prices."),
}


def option(metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Alpha = Annotated[float | None, option("P", "The paired test's rate of false alarms. Default: 0.05.")]


def _parameter(name: str, kind: Any, default: Any, *names: str, **described: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(*names, show_default=False, **described)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_limits(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options. Its `limits` gets those that the user set, as keywords for a `Policy`."""

    @functools.wraps(command)
    def wrapped(*, no_cache: bool, **arguments: Any) -> None:
        limits = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, limits=limits | ({"cache": False} if no_cache else {}))

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "limits"]
    parameters.append(_parameter("no_cache", bool, False, "--no-cache", help="Neither read nor write the cache."))
    for name, (kind, metavar, help) in _OPTIONS.items():
        parameters.append(_parameter(name, kind | None, None, metavar=metavar, help=help))
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapped
