"""The routes of the Rate page: the organiser's under /rate, and the raters' under /rater."""

from fastapi import APIRouter

from textgauge.web.rate import judging, rater, results, setup, studies

router = APIRouter(tags=["Rate"])
for _module in (studies, setup, judging, results, rater):
    router.include_router(_module.router)
