"""A PDF as two other programs see it."""

import io
import re
import subprocess
from html import unescape

from PIL import Image
from pypdf import PdfReader


def pages_of(content):
    return [page.extract_text() for page in PdfReader(io.BytesIO(content), strict=True).pages]


def text_of(content):
    return " ".join(" ".join(pages_of(content)).split())


def _poppler(content, *command):
    done = subprocess.run(command, input=content, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def words_of(content):
    """For each page, its words with their left, top, right and bottom."""
    pages = _poppler(content, "pdftotext", "-bbox", "-", "-").decode().split("<page ")[1:]
    word = r'<word xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+)">(.*?)</word>'
    return [[(unescape(text), *map(float, box)) for *box, text in re.findall(word, page)] for page in pages]


def picture_of(content):
    """The first page, with a pixel for each point."""
    return Image.open(io.BytesIO(_poppler(content, "pdftoppm", "-r", "72", "-f", "1", "-l", "1", "-")))
