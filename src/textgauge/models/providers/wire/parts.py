"""The parts of a message's content: text, reasoning, images, files and sounds."""

import re
from collections.abc import Mapping
from typing import Any

from textgauge.data.conversations import Message
from textgauge.models.providers.wire.base import rest_of, without_unset

_DATA_URL = re.compile(r"data:([^;,]+)[^,]*;base64,(.*)", re.S)


def parts_of(message: Message, *, named: bool = False) -> list[Any]:
    """Its content as a list. `named` puts the speaker's name first, for an API that has no field for it."""
    content = message.get("content") or []
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in _listed(content)]
    if named and message.get("name") and message["role"] != "tool":
        return [{"type": "text", "text": f"{message['name']}: "}, *parts]
    return parts


def _listed(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def is_reasoning(part: Mapping[str, Any]) -> bool:
    return str(part.get("type")).endswith(("thinking", "reasoning"))


def chat_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    """An image or a file as Chat Completions spells it. Any other part is left for the server to take or refuse."""
    kind, source = part.get("type"), part.get("source")
    if kind == "input_image" and part.get("image_url"):
        return {
            "type": "image_url",
            "image_url": without_unset({"url": part["image_url"], "detail": part.get("detail")}),
        }
    if kind == "image_url" and isinstance(part.get("image_url"), str):
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    if kind == "input_file":
        return {"type": "file", "file": rest_of(part, "type")}
    if kind in ("image", "document") and isinstance(source, Mapping):
        if source.get("type") == "text":
            return {"type": "text", "text": source.get("data")}
        url = source.get("url") or f"data:{source.get('media_type')};base64,{source.get('data')}"
        if kind == "image" and source.get("type") in ("url", "base64"):
            return {"type": "image_url", "image_url": {"url": url}}
        if source.get("type") == "base64":
            return {"type": "file", "file": {"filename": part.get("title") or "document.pdf", "file_data": url}}
    return part


def split_data_url(url: str) -> tuple[str, str] | None:
    """
    >>> split_data_url("data:image/png;base64,AAAA"), split_data_url("https://example.org/a.png")
    (('image/png', 'AAAA'), None)
    """
    found = _DATA_URL.fullmatch(url)
    return (found[1], found[2]) if found else None


def inline_data(part: Mapping[str, Any]) -> tuple[str, str] | None:
    """The media type and the base64 of a part that holds an image, a file or a sound itself."""
    part = chat_part(part)
    held = part.get(str(part.get("type")))
    if not isinstance(held, Mapping):
        return None
    if part["type"] == "input_audio":
        return f"audio/{held.get('format')}".replace("mp3", "mpeg"), str(held.get("data"))
    return split_data_url(str(held.get("url") or held.get("file_data")))
