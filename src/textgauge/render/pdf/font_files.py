"""Where the system keeps its fonts, and which to try first. Only names are read here."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

VARIABLE = "TEXTGAUGE_FONTS"

_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")
# For the report's own words: the regular file and the bold one, as `plain_name` spells them.
TEXT_FONTS = {
    "liberationsansregular": "liberationsansbold",
    "arial": "arialbold arialbd",
    "notosansregular": "notosansbold",
    "dejavusans": "dejavusansbold",
}
# These cover much, so the search usually ends with them. Other files follow, the plainest first.
_BROAD = (
    *TEXT_FONTS,
    *("notosanscjkregular", "notosanscjkscregular", "sourcehansansregular", "wqymicrohei", "wqyzenhei"),
    *("pingfang", "hiraginosansgb", "applesdgothicneo", "arialunicode"),
    *("msyh", "yugothr", "malgun", "segoeui", "nirmala", "seguisym", "simsun"),
    "notocoloremoji",
)
_STYLED = re.compile("bold|italic|oblique|light|thin|black|heavy|medium|condensed|narrow|mono|nastaliq|display")
_PLACEHOLDERS = re.compile("lastresort|adobeblank|notdef")  # they claim every character, and show none


def plain_name(path: Path) -> str:
    return re.sub("[^a-z0-9]", "", path.stem.lower())


def _system_folders() -> Iterator[str]:
    get = os.environ.get
    if sys.platform == "win32":
        yield f"{get('WINDIR', 'C:/Windows')}/Fonts"
        yield f"{get('LOCALAPPDATA', '~/AppData/Local')}/Microsoft/Windows/Fonts"
    elif sys.platform == "darwin":
        yield from ("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts")
    else:
        shared = [get("XDG_DATA_HOME") or "~/.local/share", *get("XDG_DATA_DIRS", "").split(":")]
        yield from (f"{each}/fonts" for each in (*shared, "/usr/local/share", "/usr/share") if each)
        yield "~/.fonts"
    yield f"{sys.prefix}/fonts"  # where conda puts them


def _walk(places: Iterable[str]) -> Iterator[Path]:
    seen = set()
    for place in map(os.path.expanduser, places):
        if os.path.isfile(place):  # noqa: PTH113 (Path.is_file raises where it may not look)
            yield Path(place)
        for folder, inner, names in os.walk(place, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                inner.clear()
                continue
            seen.add(real)
            yield from (Path(folder, name) for name in names)


def _ranked(paths: Iterable[Path]) -> list[Path]:
    def rank(path: Path) -> tuple[int, bool, bool, int, str]:
        name = plain_name(path)
        known = _BROAD.index(name) if name in _BROAD else len(_BROAD)
        return known, bool(_STYLED.search(name)), "sans" not in name, len(name), str(path)

    fonts = {path for path in paths if path.suffix.lower() in _SUFFIXES and not _PLACEHOLDERS.search(plain_name(path))}
    return sorted(fonts, key=rank)


def font_files() -> list[Path]:
    """Those in the system's folders, or else in the files and folders that the variable lists."""
    chosen = os.environ.get(VARIABLE)
    return _ranked(_walk(filter(None, chosen.split(os.pathsep)) if chosen else _system_folders()))


def configured_font_files() -> list[Path]:
    """What fontconfig knows of, which may be anywhere. It is asked last, since it can take long to fill its cache."""
    if os.environ.get(VARIABLE) or not (program := shutil.which("fc-list")):
        return []
    try:
        listed = subprocess.run([program, "--format", "%{file}\n"], capture_output=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return _ranked(Path(os.fsdecode(line)) for line in listed.stdout.splitlines())
