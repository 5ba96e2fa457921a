"""Names for classes, built in or from other distributions: the one mechanism behind metrics, checks and providers."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar, cast

from textgauge.errors import TextgaugeError

T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    """A line of a catalog: a name, its class as a lazy "module:Class", and the options that the name implies."""

    name: str
    target: str
    presets: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Registered(Entry, Generic[T]):
    registry: "Registry[T]" = field(repr=False, compare=False)

    def load(self) -> type[T]:
        module, _, attribute = self.target.partition(":")
        place, fix = f"{self.registry.noun} {self.name}", "mend or uninstall the package that provides it."
        try:
            cls = getattr(importlib.import_module(module), attribute)
        except Exception as error:
            raise TextgaugeError(f"{self.target} cannot be loaded: {error}.", place=place, fix=fix) from error
        base = self.registry.base
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise TextgaugeError(f"{self.target} is not a subclass of textgauge.{base.__name__}.", place=place, fix=fix)
        return cast(type[T], cls)


class Registry(Generic[T]):
    """The subclasses of `base` by name, in any letter case.

    The module `catalog` lists the built-in ones in its `CATALOG`. Other distributions add theirs through the entry
    point group `textgauge.NOUNs`. A plug-in cannot take a built-in name: a name must mean one thing everywhere.
    """

    def __init__(self, noun: str, base: type, catalog: str) -> None:
        self.noun = noun
        self.base = base
        self.catalog = catalog
        self.group = f"textgauge.{noun}s"

    @cached_property
    def built_in(self) -> Mapping[str, Registered[T]]:
        return {
            entry.name.lower(): Registered(entry.name, entry.target, entry.presets, registry=self)
            for entry in importlib.import_module(self.catalog).CATALOG
        }

    def _plug_ins(self) -> Mapping[str, Registered[T]]:
        from importlib.metadata import entry_points  # slow to import, and built-in names do without it

        return {
            point.name.lower(): Registered(point.name, f"{point.module}:{point.attr}", registry=self)
            for point in entry_points(group=self.group)
        }

    def entries(self) -> list[Registered[T]]:
        added = (entry for name, entry in self._plug_ins().items() if name not in self.built_in)
        return [*self.built_in.values(), *added]

    def get(self, name: str) -> Registered[T] | None:
        return self.built_in.get(name.lower()) or self._plug_ins().get(name.lower())
