"""The routes of the Rate page: the organiser's under /rate, and the raters' under /rater."""

from fastapi import APIRouter

from textgauge.web.rate import judging, rater, results, studies

router = APIRouter(tags=["Rate"])
for _module in (studies, judging, results, rater):
    router.include_router(_module.router)
