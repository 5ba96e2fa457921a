"""Advice on the options of an import, which must not reach a program that records events and has no such options."""

from textgauge.errors import InputError


class OptionCouldMendError(InputError):
    def __init__(self, cause: str, fix: str | None = None, by_option: str = "") -> None:
        super().__init__(cause, fix=fix)
        self.by_option = by_option


def fix_in_import(error: InputError) -> str | None:
    return f"{error.fix} {error.by_option}" if isinstance(error, OptionCouldMendError) else error.fix
