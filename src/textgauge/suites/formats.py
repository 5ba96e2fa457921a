"""The names and versions of what suites store. Every later version must still read each of these."""

from textgauge.data.versions import CASE as CASE
from textgauge.data.versions import SUITE as SUITE
from textgauge.data.versions import check_format as check_format
from textgauge.data.versions import format_name as format_name

RUN = "textgauge.run/1"
REPORT = "textgauge.report/1"
BASELINE = "textgauge.baseline/2"
