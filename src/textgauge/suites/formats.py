"""The names and versions of what suites store. Every later version must still read each of these."""

from textgauge.data.versions import CASE as CASE
from textgauge.data.versions import SUITE as SUITE
from textgauge.data.versions import check_format as check_format
from textgauge.data.versions import format_name as format_name

RUN = "textgauge.run/1"
WHOLE_CASE = "textgauge.case/1"  # for a line whose `actual` is the whole reply. In `CASE` it lacks the reasoning.
REPORT = "textgauge.report/1"
BASELINE = "textgauge.baseline/2"
