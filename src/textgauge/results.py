"""What every public result can do: become a data frame, and show itself in a notebook.

Results lie below the reports that present them, so they only know a `Presenter`. The package's root supplies it.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, TypeVar


class Presenter(Protocol):
    def data_frame(self, result: "Presentable") -> Any: ...

    def notebook_html(self, result: "Presentable") -> str: ...


class Presentable:
    __slots__ = ()

    load_presenter: ClassVar[Callable[[], Presenter]]

    def to_frame(self) -> Any:
        """A pandas data frame with the columns of this result's CSV. It needs pandas."""
        return Presentable.load_presenter().data_frame(self)

    def _repr_html_(self) -> str:
        return Presentable.load_presenter().notebook_html(self)


Member = TypeVar("Member", bound=Presentable)


class ResultList(Presentable, list[Member]):
    """Results of one kind, which make one frame and one report together."""
