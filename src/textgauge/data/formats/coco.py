"""COCO's caption files: a system's results, and the annotations, which have several captions for each image."""

from collections.abc import Iterator
from typing import Any

from textgauge.data.files import File
from textgauge.data.formats.json import first_value, whole_value
from textgauge.data.logs import at, required
from textgauge.data.table import Log, Reading, Table
from textgauge.errors import InputError
from textgauge.messages import Option, Place

_FIELDS = {"image_id", "caption"}


def recognises(file: File, reading: Reading) -> bool:
    document = first_value(file, reading)
    if isinstance(document, list):  # with further fields, it is some other table
        return _FIELDS <= set(at(document, "0", dict, {})) <= _FIELDS | {"id", "score", "file_name"}
    return set(at(document, "annotations.0", dict, {})) >= _FIELDS


def read_captions(file: File, reading: Reading) -> Iterator[Table]:
    document = whole_value(file, reading)
    are_results = isinstance(document, list)
    if not are_results and reading.side != "reference":
        fix = "give a system's results as the output, and these with " + Option("reference", reading.name) + "."
        raise InputError("this file holds COCO annotations, which are references.", place=reading.name, fix=fix)
    captions: dict[Any, list[str]] = {}
    numbers: dict[Any, int] = {}
    for number, item in enumerate(
        document if are_results else required(document, "annotations", list, reading.name), 1
    ):
        place = Place(reading.name, number, "item")
        image = required(item, "image_id", int | str, place)
        captions.setdefault(image, []).append(required(item, "caption", str, place))
        if numbers.setdefault(image, number) != number and reading.side != "reference":
            cause = f"image {image} has a caption in item {numbers[image]} too."
            raise InputError(cause, place=place, fix="keep one for each image.")
    columns: dict[str, Any] = {"id": list(captions), "image_id": list(captions)}
    if reading.side == "reference":
        columns["reference"] = list(captions.values())
    else:
        columns["prediction"] = columns["caption"] = [texts[0] for texts in captions.values()]
    log = Log(covers_more=reading.side == "reference", is_ordered=are_results)
    yield Table(reading.name, columns, list(numbers.values()), "item", log=log)
