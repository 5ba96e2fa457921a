"""Run Typst with the system's fonts, and prepare users' text for it. Text reaches a template only as JSON."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeAlias

import regex

from textgauge.errors import counted, import_extra
from textgauge.render.blocks import Chart, Heatmap
from textgauge.render.escaping import printable
from textgauge.render.frame import FONTS

Json: TypeAlias = object

_NAMED = 12
_CLUSTER = regex.compile(r"\X")
_LINE = 46.0  # ems; a longer word may not fit between a page's margins
_OWN = {*map(chr, range(32, 127)), "…"}  # figures, codes and the templates' words
_NO_FONT_HAS = "\U0010fffd"
_PLACEHOLDER = regex.compile("(?i)last ?resort|adobe ?blank|notdef")  # fonts that claim every character, and show none
_ANY_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_RIGHT_TO_LEFT = regex.compile(r"\P{Bidi_Class=L}*?" + _ANY_RIGHT_TO_LEFT.pattern)  # by the first letter
# What Typst keeps on one line. It finds the breaks in these scripts, which have no spaces, by itself.
WORD = regex.compile(r"[^ \n\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+")
# A word that is too long breaks as a signature or a path would, or else anywhere.
_PARTS, _LETTERS = regex.compile(r"[^,|/]*[,|/]|[^,|/]+"), regex.compile(r"\X{1,3}")


def require_typst(kind: str = "PDF") -> Any:
    return import_extra("typst", "web", f"writing a {kind}")


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Sequence):  # as blocks are
        for part in value:
            if not isinstance(part, int | float | None):
                yield from _strings(part)


def _spelled(text: str) -> str:
    """With control codes spelled out, and newlines as the only line ends."""
    return text if text.isprintable() else printable(text.replace("\r\n", "\n").replace("\t", "    "))


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def _font_folders(places: str, spare: str) -> list[str]:
    """Typst searches only folders, so single files are copied into a spare one."""
    paths = [Path(place).expanduser() for place in places.split(os.pathsep) if place]
    for number, path in enumerate(filter(os.path.isfile, paths)):
        shutil.copyfile(path, Path(spare, f"{number}{path.suffix}"))
    return [spare, *map(str, filter(os.path.isdir, paths))]


def _families(installed: Sequence[str], characters: str) -> list[str]:
    """The fonts to try first. Kana or Hangul tell in which region's forms Han characters are wanted."""
    japanese, korean = (regex.search(script, characters) for script in (r"\p{Hiragana}", r"\p{Hangul}"))
    region = " JP" if japanese else " KR" if korean else " SC"
    han = sorted(
        (name for name in installed if name.endswith(region)), key=lambda name: ("Sans" not in name, len(name))
    )
    return [*([name for name in FONTS if name in installed] or ["Libertinus Serif"]), *han[:1]]


def _template(name: str) -> bytes:
    return (files("textgauge.render.pdf") / name).read_bytes()


def _missing(characters: Sequence[str], svg: str) -> set[str]:
    """Typst draws an empty box for a character that no font has, and says nothing. Its SVG names each glyph."""
    box, _, *glyphs = (set(regex.findall(r'href="#(\w+)"', part)) for part in svg.split("data-typst-label=")[1:])
    drawings = zip(characters, glyphs[::2], glyphs[1::2], strict=True)
    return {character for character, drawn, placeholder in drawings if drawn & (box | placeholder)}


class Typesetter:
    """Knows the width of each character in `content`, and which of them no font has."""

    def __init__(self, content: object) -> None:
        typst, chosen = require_typst(), os.environ.get("TEXTGAUGE_FONTS", "")
        self._folder = TemporaryDirectory(ignore_cleanup_errors=True)
        fonts = typst.Fonts(include_system_fonts=not chosen, font_paths=_font_folders(chosen, self._folder.name))
        used = "\n".join(_spelled(text) for text in set(_strings(content)) if not text.isascii())
        # A letter and its accents need one font that has them all, so such clusters are tried too.
        characters = sorted({*used, *_CLUSTER.findall(used), *_OWN} - {"\n"})
        self.families = _families(fonts.families(), used)
        placeholders = list(filter(_PLACEHOLDER.search, fonts.families()))
        inputs = self._inputs({"characters": [_NO_FONT_HAS, *characters], "placeholders": placeholders})
        self._compiler = typst.Compiler(_template("characters.typ"), self._folder.name, fonts, sys_inputs=inputs)
        widths = json.loads(self._compiler.query("<widths>", field="value", one=True))
        self._widths: dict[str, float] = dict(zip(characters, widths[1:], strict=True))
        missing = _missing(characters, self._compiler.compile(_template("characters.typ"), format="svg").decode())
        self._codes: dict[str, str] = {}
        coded: set[str] = set()
        for cluster in missing:
            kept = "" if cluster[0] in missing else cluster[0]
            coded.update(rest := cluster.removeprefix(kept))
            self._codes[cluster] = kept + "".join(f"[{_code(character)}]" for character in rest)
        self._missing = sorted(coded)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def _inputs(self, data: dict[str, Any]) -> dict[str, str]:
        return {"data": json.dumps({"fonts": self.families, **data}, ensure_ascii=False)}

    def compile(self, template: str, data: dict[str, Any], **options: object) -> bytes:
        # Tags for screen readers would multiply the size of a long table.
        return bytes(
            self._compiler.compile(_template(template), sys_inputs=self._inputs(data), pdf_tags=False, **options)
        )

    def warnings(self, codes_only: bool = False) -> list[str]:
        if not (missing := self._missing):
            return []
        names = (
            f"{character} ({_code(character)})" if character.isprintable() and not codes_only else _code(character)
            for character in missing[:_NAMED]
        )
        more = f" and {len(missing) - _NAMED} more" if len(missing) > _NAMED else ""
        return [
            f"no usable font on this system has {counted(len(missing), 'character')} of the report: "
            f"{', '.join(names)}{more}. The file shows their codes instead. Install a font that has them, such as "
            "Noto Sans (Noto Sans CJK for Chinese, Japanese and Korean), or use the HTML report."
        ]

    def _coded(self, text: str) -> str:
        return _CLUSTER.sub(lambda found: self._codes.get(found[0], found[0]), text) if self._codes else text

    def shown(self, text: str) -> str:
        """With a code in place of each character that cannot be drawn."""
        return self._coded(_spelled(text))

    def width(self, shown: str) -> float:
        """In ems, on one line."""
        return sum(self._widths.get(character, 0) for character in shown)

    def relabelled(self, chart: Chart) -> Chart:
        def shown(texts: Iterable[str]) -> list[str]:
            return list(map(self._coded, texts))

        chart = chart._replace(title=self._coded(chart.title), notes=shown(chart.notes))
        if isinstance(chart, Heatmap):
            down, across = shown([chart.row_axis, chart.column_axis])
            return chart._replace(
                rows=shown(chart.rows), columns=shown(chart.columns), row_axis=down, column_axis=across
            )
        series = [series._replace(name=self.shown(series.name)) for series in chart.series]
        return chart._replace(labels=shown(chart.labels), series=series, axis=self.shown(chart.axis))

    def text(self, text: str, room: float = _LINE) -> Json:
        """For the template's `words`: a plain string if that is enough. `room` is a line's length in ems."""
        shown = self.shown(text)
        if not _ANY_RIGHT_TO_LEFT.search(shown) and not self._breaks(shown, room):
            return shown
        return self.marked([(text, False)], room)

    def marked(self, pieces: Sequence[tuple[str, bool]], room: float = _LINE) -> Json:
        """Paragraphs, each with its direction and its runs. A run is (text, marked, may start a line)."""
        shown = [(self.shown(text), marked) for text, marked in pieces]
        marks = b"".join(bytes([marked]) * len(text) for text, marked in shown)
        paragraphs, offset = [], 0
        for line in "".join(text for text, _ in shown).split("\n"):
            breaks, own = self._breaks(line, room), marks[offset : offset + len(line)]
            changes = {found.start() for found in regex.finditer(rb"\x00+|\x01+", own)}
            starts = sorted(breaks | changes)
            runs = [
                (line[start:end], bool(own[start]), start in breaks)
                for start, end in zip(starts, [*starts[1:], len(line)], strict=False)
            ]
            paragraphs.append({"rtl": bool(_RIGHT_TO_LEFT.match(line)), "runs": runs})
            offset += len(line) + 1
        return paragraphs

    def _breaks(self, shown: str, room: float) -> set[int]:
        """Where a line may end inside the words that are longer than one."""
        breaks: set[int] = set()
        for word in WORD.finditer(shown):
            if self.width(word[0]) > room:
                for part in _PARTS.finditer(shown, *word.span()):
                    breaks.add(part.start())
                    if self.width(part[0]) > room:
                        breaks.update(letters.start() for letters in _LETTERS.finditer(shown, *part.span()))
        return breaks
