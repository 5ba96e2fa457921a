"""What makes a reply pass. A built-in check is a class in this folder and a line here."""

from textgauge.core.plug_ins import Entry

CATALOG = (
    Entry("exact", f"{__name__}.exact:Exact"),
    Entry("normalized", f"{__name__}.exact:Normalized"),
    Entry("contains", f"{__name__}.search:Contains"),
    Entry("regex", f"{__name__}.search:Regex"),
    Entry("numeric", f"{__name__}.numeric:Numeric"),
    Entry("choice", f"{__name__}.choice:Choice"),
    Entry("json", f"{__name__}.json_equal:JsonEqual"),
    Entry("schema", f"{__name__}.json_schema:JsonSchema"),
    Entry("tool_calls", f"{__name__}.tools:ToolCalls"),
    Entry("never_calls", f"{__name__}.tools:NeverCalls"),
    Entry("assert", f"{__name__}.assertion:Assertion"),
    Entry("citations", f"{__name__}.citations:Citations"),
    Entry("latency", f"{__name__}.limits:Latency"),
    Entry("cost", f"{__name__}.limits:Cost"),
    Entry("metric", f"{__name__}.metric:MetricCheck"),
    Entry("python", f"{__name__}.function:FunctionCheck"),
)
