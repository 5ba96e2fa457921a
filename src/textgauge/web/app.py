"""The application: every page's routes behind one guard."""

import importlib
import mimetypes

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from textgauge.version import __version__
from textgauge.web import reference
from textgauge.web.guard import Guard
from textgauge.web.problems import DOCUMENTED, answer_problems
from textgauge.web.responses import Json
from textgauge.web.settings import Settings
from textgauge.web.workbench import Workbench

# Each is a package here whose `routes` module has a `router`.
_PAGES = ("calculator", "learn", "datasets", "runs", "rate", "feedback")


def create_app(settings: Settings) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="textgauge",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        default_response_class=Json,
        responses=DOCUMENTED,
    )
    app.state.workbench = Workbench(settings)
    for name in _PAGES:
        app.include_router(importlib.import_module(f"{__package__}.{name}.routes").router)
    app.include_router(reference.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers refuse for modules
    app.mount("/static", StaticFiles(packages=[("textgauge.web", "static"), ("textgauge.render.html", "static")]))
    answer_problems(app)
    app.add_middleware(Guard, settings=settings)
    return app
