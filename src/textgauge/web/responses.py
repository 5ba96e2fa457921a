"""What the API takes and gives: strict JSON, and files to download."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict

from textgauge.data.writing import encode
from textgauge.render.records import write_json

_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "pdf": "application/pdf",
}


class Body(BaseModel):
    """A request's JSON. A misspelt key is refused, and the docstrings of fields become the API's documentation."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Json(JSONResponse):
    """JSON as the command line writes it. Return it from a route, to skip FastAPI's slower and looser encoder."""

    def render(self, content: Any) -> bytes:
        return encode(write_json(content, indent=None))


def download(content: str | bytes, name: str, warnings: Sequence[str] = ()) -> Response:
    """A file to save. `name` may be a user's text; its ending gives the type. `warnings` are about the file itself."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(encode(name), safe='')}"}
    if warnings:
        headers["Textgauge-Warnings"] = json.dumps(list(warnings))
    media_type = _MEDIA_TYPES.get(name.rpartition(".")[2], "application/octet-stream")
    return Response(encode(content) if isinstance(content, str) else content, headers=headers, media_type=media_type)
