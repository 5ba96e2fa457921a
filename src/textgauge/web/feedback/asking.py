"""What a request may ask of the feedback in the store."""

from typing import Annotated, Literal

from pydantic import Field

from textgauge.feedback.drawing import Draw
from textgauge.feedback.log import FeedbackLog
from textgauge.feedback.report import FeedbackReport
from textgauge.feedback.selection import Selection
from textgauge.feedback.times import Clock
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.store.database import Store
from textgauge.web.responses import Body

Name = Annotated[str, Field(max_length=1000)]
Names = Annotated[list[Name], Field(max_length=200)]


class Selecting(Body):
    since: Name | None = None
    """From this time, or from this long ago, as in `7d`."""
    until: Name | None = None
    """Up to this time, which is not included."""
    version: Names = Field([])
    """Only these versions."""
    tag: Names = Field([])
    """Only these tags."""
    timezone: Name | None = None
    """Of days, and of times that name none. Default: UTC."""


class Reporting(Selecting):
    by: Names = Field([])
    """`version`, `model`, `tag` or `day`. Default: all but `model`."""
    outcome: Names = Field([])
    """Only these outcomes."""
    higher_is_better: Names = Field([])
    """Outcomes in which a drop is the harm, beside those that are declared."""
    lower_is_better: Names = Field([])
    """Outcomes in which a rise is the harm."""
    control: Name | None = None
    """The version to compare the others with. Default: the first in `split`, or else the oldest."""
    split: Name | None = None
    """How users were meant to be split, as in `v1=90,v2=10`."""
    recent: Name | None = None
    """A window to test for a drop: `7d`, a start, or START..END."""
    baseline: Name | None = None
    """What `recent` is held against. Default: all before it."""
    level: float = 0.95
    """The confidence level."""

    def report(self, store: Store) -> FeedbackReport:
        return FeedbackLog(store, timezone=self.timezone).report(
            by=self.by or None,
            outcomes=self.outcome,
            versions=self.version,
            tags=self.tag,
            **self.model_dump(exclude={"by", "outcome", "version", "tag", "timezone", "format"}),
        )


class Declaring(Body):
    higher_is_better: Names = Field([])
    """Outcomes in which a drop is the harm."""
    lower_is_better: Names = Field([])
    """Outcomes in which a rise is the harm."""
    no_direction: Names = Field([])
    """Outcomes that are no longer to be gated."""


class Exporting(Reporting):
    format: Literal["json", "csv", "html", "pdf"]
    """Of the file."""


class Drawing(Selecting):
    size: int = Field(100, ge=1, le=10_000)
    """How many to draw, at most."""
    seed: int = DEFAULT_SEED
    """The same seed draws the same interactions."""
    max_rating: float | None = None
    """A rating of this or less is a dislike, as thumbs down are."""

    def draw(self, disliked: bool) -> Draw:
        selection = Selection.of(Clock.of(self.timezone), self.since, self.until, self.version, self.tag)
        return Draw(selection, self.size, self.seed, disliked, self.max_rating)


class Sampling(Drawing):
    disliked: bool = False
    """Only interactions that were disliked."""
    format: Literal["jsonl", "csv"] = "jsonl"
    """Of the file."""
