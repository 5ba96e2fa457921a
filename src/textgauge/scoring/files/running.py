"""Score files in the way that their size calls for: whole, as a stream, or on a cluster. The results are the same."""

from textgauge.errors import InputError, NotStreamableError
from textgauge.scoring.files import dataset
from textgauge.scoring.files.inputs import Part, opened
from textgauge.scoring.files.preparing import systems_of
from textgauge.scoring.files.request import Outcome, Request
from textgauge.scoring.scores import evaluate_systems


def run(request: Request) -> Outcome:
    with opened(request.sources) as files:
        if request.scheduler is None and not files.is_sharded and not files.is_large():
            return _whole(request, files, [])
        from textgauge.scoring.files.streaming import Here, stream_files

        try:
            if request.scheduler is None:
                return stream_files(request, files, Here(request.threads))
            from textgauge.scoring.cluster import connected

            with connected(request.scheduler, request.threads) as cluster:
                return stream_files(request, files, cluster)
        except NotStreamableError as error:
            if request.scheduler is not None or files.is_sharded:
                raise InputError(
                    f"shards and clusters need input that streams, but {error.cause}", fix=error.fix
                ) from None
            warning = f"the input was read whole into memory, because {error.cause} To stream it, {error.fix}"
        return _whole(request, files, [warning])


def _whole(request: Request, files: Part, warnings: list[str]) -> Outcome:
    content = {file.path: file for file in files.files}
    data = dataset.load(request.reading_sources(), lambda path: content[path].whole())
    metrics, task = request.metrics(data)
    given = systems_of(data, request.sources)
    systems = {name: given[name] for name in request.ordered(list(given))}
    comparison = None
    with data.naming_lines():
        if how := request.comparing:
            from textgauge.scoring.comparison import compare_systems

            comparison = compare_systems(
                metrics,
                systems,
                test=how.test,
                level=how.level,
                resamples=how.resamples,
                threads=request.threads,
                clusters=data.clusters,
                seed=request.seed,
                progress=request.progress,
            )
            evaluations = comparison.scores
        else:
            evaluations = evaluate_systems(
                metrics,
                systems,
                clusters=data.clusters,
                seed=request.seed,
                threads=request.threads,
                progress=request.progress,
            )
    if request.examples:
        request.examples.write(list(request.examples.describe(systems, evaluations)))
    return Outcome(systems, evaluations, comparison, warnings + data.warnings, task)
