import shutil
from pathlib import Path

import pytest
import typst

from tests.models.fixtures import isolated, server  # noqa: F401
from tests.render.commands import files  # noqa: F401
from tests.web.conftest import browser, visit  # noqa: F401


@pytest.fixture
def poppler():
    if not shutil.which("pdftotext"):
        pytest.skip("poppler-utils is not installed")


@pytest.fixture
def system_fonts(monkeypatch):
    """Only the fonts that CI installs, whatever else this system has."""
    wanted = ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf", "wqy-microhei.ttc")
    paths = (Path(font.path) for font in typst.Fonts(include_embedded_fonts=False).fonts())
    found = {path.name: str(path) for path in paths if path.name in wanted}
    if len(found) < len(wanted):
        pytest.skip("fonts-dejavu-core and fonts-wqy-microhei are not installed")
    monkeypatch.setenv("TEXTGAUGE_FONTS", ":".join(found.values()))
