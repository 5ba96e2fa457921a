"""`Judge`: a model, or a panel of them, that grades responses and compares them."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.options import options_of
from textgauge.core.score import check_whole
from textgauge.errors import InputError, counted, shown, warn
from textgauge.judge.forms import GradeForm, OwnPrompt, PairForm, PromptSource
from textgauge.judge.material import GRADED, Material, Task, check_contexts, reasoning_warnings
from textgauge.judge.panel import Panel, Progress, Question, kinship_warnings, part_of
from textgauge.judge.results import Batch, Grade, Preference, Result
from textgauge.models.policy import Policy
from textgauge.models.spec import Model, option_advice
from textgauge.results import ResultList
from textgauge.rubrics.built_in import BUILT_IN, HELPFULNESS
from textgauge.rubrics.loading import RubricSource, load_rubric
from textgauge.rubrics.rubric import Criterion, Rubric
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.text.answers.reasoning import Reasoning

if TYPE_CHECKING:
    from textgauge.judge.audit import Audit

Pair = tuple[Task, str, str]

_OWN_OPTIONS = ("rubric", "prompt", "criteria", "instructions", "repeats", "grade_first", "author", "reasoning")
_USUAL = BUILT_IN["quality"]
_PAIRWISE_CRITERIA = ("accuracy", "completeness", "clarity", "helpfulness")
_KNOWN_CRITERIA = {
    "helpfulness": HELPFULNESS,
    **{criterion.name: replace(criterion, weight=1) for rubric in BUILT_IN.values() for criterion in rubric.criteria},
}


def grade_form(rubric: RubricSource | None, own: OwnPrompt | None) -> GradeForm:
    """Without a rubric, the criteria are those that the user's prompt asks for, or else those of `quality`."""
    grading = own if own and not own.pairwise else None
    chosen = load_rubric(rubric) if rubric is not None else (grading and grading.rubric()) or _USUAL
    return GradeForm(chosen, grading.text if grading else None)


def pair_form(rubric: Rubric, criteria: str | Sequence[str] | None, own: OwnPrompt | None) -> PairForm:
    template = own.text if own and own.pairwise else None
    if criteria is None and rubric != _USUAL:
        return PairForm([criterion for criterion in rubric.criteria if criterion.weight], template)
    names = _PAIRWISE_CRITERIA if criteria is None else _listed(criteria, "criteria")
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError("these are not the names of criteria.", place="criteria", fix='give a list, as in ["tone"].')
    known = _KNOWN_CRITERIA | {criterion.name: replace(criterion, weight=1) for criterion in rubric.criteria}
    return PairForm([known.get(name, Criterion(name)) for name in names], template)


class Judge(AbstractContextManager["Judge"]):
    """A model that grades responses on a rubric, or says which of two is better.

    Args:
        model: A spec such as "openai:NAME", a function from a prompt to a reply, or a list of them for a panel.
        rubric: "quality" (the default), "reference", "grounded", a file or a dict.
        prompt: A file with your own prompt.
        criteria: What pairs are compared on. By default accuracy, completeness, clarity and helpfulness, or the
            criteria of any rubric other than "quality".
        instructions: Text to add to the prompt, such as what people rated by.
        repeats: How many times each question is asked.
        grade_first: Whether each response of a pair is graded alone before they are compared.
        author: The models that wrote the responses, for a warning if a judge is of their family.
        reasoning: "drop" hides a response's reasoning, such as <think> tags hold, from the judge. "score" shows it.
        policy: Limits on the calls, as for `run_suite`: `cache`, `concurrency`, `timeout`, `retries`, `max_calls`.

    >>> judge = Judge(lambda prompt: '{"tone_reasoning": "Curt.", "tone": 2}', rubric={"criteria": ["tone"]})
    >>> judge.grade("Where is my parcel?", "No idea.")
    overall = 2.00
      tone = 2  Curt.
    """

    def __init__(
        self,
        model: Model | Sequence[Model],
        rubric: RubricSource | None = None,
        *,
        prompt: PromptSource | None = None,
        criteria: str | Sequence[str] | None = None,
        instructions: str = "",
        repeats: int = 1,
        grade_first: bool = False,
        author: str | Sequence[str] = (),
        reasoning: Reasoning = "drop",
        **policy: Any,
    ) -> None:
        if unknown := [name for name in policy if name not in options_of(Policy)]:
            known = [*_OWN_OPTIONS, *options_of(Policy)]
            raise InputError(f'there is no option "{unknown[0]}".', place="Judge", fix=option_advice(unknown[0], known))
        if reasoning not in get_args(Reasoning):
            raise InputError(f"it cannot be {shown(reasoning)}.", place="reasoning", fix='give "drop" or "score".')
        self.reasoning = reasoning
        own = None if prompt is None else OwnPrompt.load(prompt)
        if not isinstance(instructions, str):
            raise InputError(f"{shown(instructions)} is not text.", place="instructions", fix="give them as one text.")
        self.grading = replace(grade_form(rubric, own), instructions=instructions.strip())
        self.rubric = self.grading.rubric
        self.comparing = replace(pair_form(self.rubric, criteria, own), instructions=instructions.strip())
        self.repeats = check_whole(repeats, "repeats", 1)
        self.grade_first = grade_first
        models: Any = model if isinstance(model, list | tuple) else [model]
        self.panel = Panel(models, Policy(**policy) if policy else None)
        authors = _listed(author or (), "author")
        self.warnings = kinship_warnings(self.panel.names, map(str, authors))
        warn(self.warnings)

    def grade(self, question: Any, response: Any, reference: Any = None, context: Any = None) -> Grade:
        """Score one response on each criterion. A reply that cannot be used gives `scored` false, never a score.

        Args:
            question: What was asked.
            response: The answer to grade.
            reference: A good answer, for the judge to compare with.
            context: The passages that the answer should rest on.

        >>> judge = Judge(lambda prompt: '{"tone": 2}', rubric={"criteria": ["tone"]})
        >>> judge.grade("Where is my parcel?", "No idea.").overall
        2.0
        """
        return _only(self.grade_all([question], [response], [reference], [context]))

    def grade_all(self, questions: Any, responses: Any, references: Any = None, contexts: Any = None) -> Batch[Grade]:
        """A grade for each response. For a mean with an interval, use the metric `judge`.

        Args:
            questions, responses, references, contexts: Lists of equal length, with entries as for `grade`.

        >>> judge = Judge(lambda prompt: '{"tone": 2}', rubric={"criteria": ["tone"]})
        >>> [grade.overall for grade in judge.grade_all(["Where?", "When?"], ["No idea.", "Later."])]
        [2.0, 2.0]
        """
        material = _material(questions, responses, references, contexts)
        jobs = list(zip(material.tasks, material.responses, strict=True))
        return self._reported(self.grades_of(jobs), reasoning_warnings(jobs, self.reasoning))

    def compare(self, question: Any, a: Any, b: Any, reference: Any = None, context: Any = None) -> Preference:
        """Ask in both orders. A response wins only if it wins both times.

        Args:
            a, b: The two responses.
            question, reference, context: As for `grade`.

        >>> prefers_first = Judge(lambda prompt: '{"winner": "A"}')
        >>> prefers_first.compare("Where is my parcel?", "No idea.", "In Leeds.").winner
        'tie'
        """
        return _only(self.compare_all([question], [a], [b], [reference], [context]))

    def compare_all(
        self, questions: Any, a: Any, b: Any, references: Any = None, contexts: Any = None
    ) -> Batch[Preference]:
        """A preference for each pair. `textgauge.win_rates` and `audit_judge` take the list.

        Args:
            questions, a, b, references, contexts: Lists of equal length, with entries as for `compare`.

        >>> judge = Judge(lambda prompt: '{"winner": "tie"}')
        >>> [preference.winner for preference in judge.compare_all(["Where?"], ["Leeds."], ["In Leeds."])]
        ['tie']
        """
        first = _material(questions, a, references, contexts, "a")
        second = _material(None, _beside(b, "b", len(first.tasks), "a"), None, None)
        pairs = list(zip(first.tasks, first.responses, second.responses, strict=True))
        return self._reported(self.preferences_of(pairs), reasoning_warnings(pairs, self.reasoning))

    def grade_prompt(self, question: Any, response: Any, reference: Any = None, context: Any = None) -> str:
        """Exactly what `grade` would send. No call is made.

        Args:
            question, response, reference, context: As for `grade`.

        >>> "No idea." in Judge(lambda prompt: "").grade_prompt("Where is my parcel?", "No idea.")
        True
        """
        material = _material([question], [response], [reference], [context])
        return self.grading.prompt(material.tasks[0], self.answer(material.tasks[0], material.responses[0]))

    def compare_prompt(self, question: Any, a: Any, b: Any, reference: Any = None, context: Any = None) -> str:
        """What `compare` would send first, but for the grades that `grade_first` adds. No call is made.

        Args:
            question, a, b, reference, context: As for `compare`.

        >>> prompt = Judge(lambda prompt: "").compare_prompt("Where is my parcel?", "No idea.", "In Leeds.")
        >>> prompt.index("No idea.") < prompt.index("In Leeds.")
        True
        """
        task = Task.of(question, reference, context)
        first, second = (self.answer(task, response) for response in _material(None, [a, b], None, None).responses)
        return self.comparing.prompt(task, first, second)

    def audit(
        self, rows: Any, *, name: str | None = None, level: float = 0.95, seed: int = DEFAULT_SEED
    ) -> "ResultList[Audit]":
        """Probe each judge for biases, by putting the rows to it.

        Args:
            rows: Rows with `question`, and `response` or `response_a` and `response_b`. Pairs may add `human`,
                `system_a` and `system_b`.
            name: The judge's model, as `system_a` and `system_b` spell it.
            level: The confidence of the intervals.
            seed: The seed of the resampling. The same seed gives the same intervals.

        >>> rows = [{"question": f"Parcel {n}?", "response_a": "Lost.", "response_b": "Here."} for n in range(40)]
        >>> Judge(lambda prompt: '{"winner": "A"}').audit(rows)[0].biases
        ['position']
        """
        from textgauge.judge.audit import probe
        from textgauge.judge.tables import rows_of

        audits, _ = probe(self, rows_of(rows), (), name, level, seed=seed)
        warn(message for audit in audits for message in audit.warnings)
        return ResultList(audits)

    def answer(self, task: Task, response: str) -> str:
        """What this judge is shown of a response."""
        return task.parted(response, self.reasoning).answer

    def grade_questions(self, jobs: Sequence[tuple[Task, str]]) -> list[Question]:
        prompts = [(self.grading.prompt(task, response), task.beside(response)) for task, response in jobs]
        return [Question(self.grading, *prompt, repeat) for prompt in prompts for repeat in range(self.repeats)]

    def grades_of(self, jobs: Sequence[tuple[Task, str]], progress: Progress = None) -> list[Grade]:
        return self._grades([(task, self.answer(task, response)) for task, response in jobs], progress)

    def _grades(self, jobs: Sequence[tuple[Task, str]], progress: Progress) -> list[Grade]:
        check_contexts(self.rubric, [task for task, _ in jobs])
        answers = iter(self.panel.ask(self.grade_questions(jobs), progress))
        return [
            Grade(self.rubric, [answer for panel in islice(answers, self.repeats) for answer in panel]) for _ in jobs
        ]

    def preferences_of(self, pairs: Sequence[Pair], progress: Progress = None) -> list[Preference]:
        check_contexts(self.rubric, [task for task, _, _ in pairs])
        pairs = [(task, self.answer(task, a), self.answer(task, b)) for task, a, b in pairs]
        grades = self._graded_alone(pairs, part_of(progress, 0, 0.5))
        questions = [
            Question(
                self.comparing, self.comparing.prompt(task, *shown, _grades_note(notes)), task.beside(a, b), repeat
            )
            for (task, a, b), own in zip(pairs, grades, strict=True)
            if all(grade.scored for grade in own)
            for repeat in range(self.repeats)
            for shown, notes in (((a, b), own), ((b, a), own[::-1]))
        ]
        answers = iter(self.panel.ask(questions, part_of(progress, 0.5, 0.5) if self.grade_first else progress))

        def preference(pair: Pair, own: list[Grade]) -> Preference:
            asked = self.repeats if all(grade.scored for grade in own) else 0
            rounds = (zip(next(answers), next(answers), strict=True) for _ in range(asked))
            return Preference(*pair[1:], [answer for repeat in rounds for orders in repeat for answer in orders], own)

        return list(map(preference, pairs, grades))

    def _graded_alone(self, pairs: Sequence[Pair], progress: Progress) -> list[list[Grade]]:
        if not self.grade_first:
            return [[] for _ in pairs]
        jobs = list(dict.fromkeys((task, response) for task, *responses in pairs for response in responses))
        grades = dict(zip(jobs, self._grades(jobs, progress), strict=True))
        return [[grades[task, a], grades[task, b]] for task, a, b in pairs]

    def _reported(self, results: list[Result], cautions: list[str]) -> Batch[Result]:
        batch = Batch(results, [*self.panel.warnings, *cautions])
        warn(batch.warnings)
        batch.warnings[:0] = self.warnings
        return batch

    def close(self) -> None:
        """Let go of connections and the cache. A later call opens them again."""
        self.panel.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Judge({', '.join(self.panel.names)}; rubric {self.rubric.name})"


def _listed(names: str | Sequence[str], name: str) -> list[Any]:
    return [names] if isinstance(names, str) else as_list(names, name)


def _beside(column: Any, name: str, size: int, leader: str) -> list[Any]:
    if len(values := as_list(column, name)) != size:
        cause = f"{counted(len(values), 'entry', 'entries')} for {counted(size, 'response')}."
        raise InputError(cause, place=name, fix=f"{name}[i] belongs to {leader}[i], so give exactly one for each.")
    return values


def _material(questions: Any, responses: Any, references: Any, contexts: Any, name: str = "responses") -> Material:
    """The first checks are made here, so that they speak of a judge's arguments and not of a metric's."""
    responses = as_list(responses, name)
    questions = None if questions is None else _beside(questions, "questions", len(responses), name)
    return GRADED.of(Examples.of(responses, references, questions, contexts))


def _only(batch: Batch[Result]) -> Result:
    batch[0].warnings = batch.warnings
    return batch[0]


def _grades_note(grades: Sequence[Grade]) -> str:
    """Only the numbers: a justification may quote a response, which would then stand outside its fence."""

    def spelled(scores: Mapping[str, float]) -> str:
        return ", ".join(f"{name} {score:.3g}" for name, score in scores.items())

    lines = [f"Response {side}: {spelled(grade.scores)}" for side, grade in zip("AB", grades, strict=False)]
    return "\n".join(["Each response was first graded alone (higher is better).", *lines]) if lines else ""
