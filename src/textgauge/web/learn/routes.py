"""The routes of the Learn page."""

from fastapi import APIRouter, Request, Response

from textgauge.rubrics.built_in import BUILT_IN
from textgauge.web.learn import confusion, judging, overlap, perplexity, rating, settings
from textgauge.web.learn.presets import PRESETS
from textgauge.web.responses import Json, page
from textgauge.web.workbench import Bench, slow

router = APIRouter(tags=["Learn"])


@router.get("/learn", include_in_schema=False)
def learn_page(request: Request, workbench: Bench) -> Response:
    given = {"presets": PRESETS, "training": perplexity.TRAINING, "rubric": BUILT_IN["reference"]}
    return page(request, "learn/page.html", judges=workbench.judge_names, **given)


@router.post("/api/learn/confusion")
def learn_confusion(body: confusion.Counts) -> Json:
    """Gives the `scores` of four counts, and as `baseline` those of always answering the `majority_class`."""
    return Json(confusion.confusion(body))


@router.post("/api/learn/perplexity")
def learn_perplexity(body: perplexity.Sentence) -> Json:
    """Gives a sentence's perplexity as `value`, under a Kneser-Ney n-gram model of `training`.

    Each of the `tokens` has its `probability`, `model_probability`, `surprisal` in bits, and whether it is `unseen`.
    With `end`, the last `is_end`. `model_value` is the perplexity without the request's own probabilities.
    """
    return Json(perplexity.perplexity(body))


@router.post("/api/learn/bleu", dependencies=[slow("learn")])
def learn_bleu(body: overlap.BleuExample) -> Json:
    """Gives what `textgauge explain --format json` does, and under `clipping` the counts of each n-gram."""
    return Json(overlap.bleu(body))


@router.post("/api/learn/rouge", dependencies=[slow("learn")])
def learn_rouge(body: overlap.RougeExample) -> Json:
    """Gives what `textgauge explain --format json` does, and the scores of all five `variants`."""
    return Json(overlap.rouge(body))


@router.post("/api/learn/prompt")
def learn_prompt(body: judging.Graded) -> Json:
    """Gives the exact `prompt` that a judge would get, and the `schema` of its reply. No model is called."""
    return Json(judging.prompt(body))


@router.post("/api/learn/grade", dependencies=[slow("learn grade")])
async def learn_grade(request: Request, body: judging.Graded, workbench: Bench) -> Json:
    """Calls the configured judge, and gives its `overall`, `scores`, `reasons` and `reply`, with the `prompt`.

    Where no reply could be used, `scored` is false and `error` says why. Without a judge the status is 409.
    The call is cancelled if the client goes away.
    """
    return Json(await judging.grade_while_wanted(request, body, workbench))


@router.post("/api/learn/rubric")
def learn_rubric(body: rating.Scored) -> Json:
    """Gives the weighted mean as `overall`, the weights as `shares` of 1, and the `unweighted` mean."""
    return Json(rating.rubric(body))


@router.post("/api/learn/kappa")
def learn_kappa(body: rating.TwoRaters) -> Json:
    """Gives two raters' raw agreement as `percent`, and Cohen's `kappa`: plain, linear and quadratic."""
    return Json(rating.kappa(body))


@router.post("/api/learn/settings")
def learn_settings(body: settings.Pairs) -> Json:
    """Gives BLEU and ROUGE of the same texts under the settings on which implementations differ, by `topics`."""
    return Json(settings.settings(body))
