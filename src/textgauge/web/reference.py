"""The API's own documentation, from its OpenAPI description, and the list of metrics."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from textgauge.core.catalog import describe_all
from textgauge.grouping import grouped
from textgauge.web.responses import Json, page
from textgauge.web.workbench import Bench

router = APIRouter(tags=["General"])

Schema = Mapping[str, Any]


class _Field(NamedTuple):
    name: str
    where: str
    kind: str
    default: str
    help: str


class _Route(NamedTuple):
    method: str
    path: str
    help: str
    fields: list[_Field]


def _resolved(schema: Schema, schemas: Schema) -> Schema:
    return {**schemas[schema["$ref"].rpartition("/")[2]], **schema} if "$ref" in schema else schema


def _kind(schema: Schema, schemas: Schema, depth: int = 0) -> str:
    schema = _resolved(schema, schemas)
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema:
        return " | ".join(
            _kind(alternative, schemas, depth) for alternative in schema["anyOf"] if alternative.get("type") != "null"
        )
    if schema.get("type") == "array":
        return f"list of {_kind(schema.get('items', {}), schemas, depth)}"
    if "properties" in schema and depth < 2:
        fields = (f"{name}: {_kind(field, schemas, depth + 1)}" for name, field in schema["properties"].items())
        return f"{{{', '.join(fields)}}}"
    return "file" if "contentMediaType" in schema or schema.get("format") == "binary" else schema.get("type", "any")


def _fields(operation: Schema, schemas: Schema) -> list[_Field]:
    given = [
        (parameter["name"], parameter["in"], parameter["schema"], parameter["required"])
        for parameter in operation.get("parameters", ())
    ]
    for media_type, content in list(operation.get("requestBody", {}).get("content", {}).items())[:1]:
        body, where = _resolved(content.get("schema", {}), schemas), "JSON" if "json" in media_type else "form"
        required = body.get("required", ())
        given += [(name, where, field, name in required) for name, field in body.get("properties", {}).items()]
    fields = []
    for name, where, schema, required in given:
        default = "required" if required else json.dumps(schema["default"]) if "default" in schema else ""
        fields.append(_Field(name, where, _kind(schema, schemas), default, schema.get("description", "")))
    return fields


@router.get("/api", include_in_schema=False)
def api_page(request: Request) -> Response:
    description = request.app.openapi()
    schemas = description["components"]["schemas"]
    groups = grouped(
        (
            operation["tags"][0],
            _Route(method.upper(), path, operation.get("description", ""), _fields(operation, schemas)),
        )
        for path, operations in description["paths"].items()
        for method, operation in operations.items()
    )
    return page(request, "api.html", groups=groups)


@router.get("/api/metrics")
def metrics(workbench: Bench) -> Json:
    """Gives `metrics`, as `textgauge metrics --format json` describes them, and the specs `offered` by `--metric`."""
    described, problems = describe_all()
    offered = workbench.allowed.offered
    return Json(
        {"metrics": [description.to_dict() for description in described], "offered": offered, "warnings": problems}
    )
