"""The one table of the names that people give to columns, and how a command ranks them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import zip_longest

# What a column holds -> its names, the likeliest first. Those after a | count only where none before it is present.
NAMES = {
    "prediction": "prediction output candidate hypothesis hypotheses pred hyp"
    " | response completion predicted y_pred model_output prediction_text"
    " | predict predicted_label pred_label predicted_class predicted_answer predicted_text model_answer"
    " model_response actual_output generated_text generation",
    "reference": "reference expected gold target ref | ground_truth expected_output answer"
    " | gold_answer reference_answer correct_answer expected_answer reference_text",
    "gold label": "label | gold_label y_true ner_tag | true_label true_class actual_label actual_class truth",
    "probability": "probability probabilities prob proba y_prob y_score",
    "input": "input | question instruction prompt query source src | user_input",
    "words": "tokens | words",
    "context": "context | passage | retrieved_context retrieval_context",
    "messages": "messages | conversation trajectory",
    "history": "history chat_history",
    "tool calls": "tool_calls | tools_called predicted_calls predicted_tool_calls actual_calls actual_tool_calls calls",
    "expected calls": "expected_calls expected_tool_calls | expected_tools reference_calls reference_tool_calls"
    " gold_calls",
    "id": "id",
    "example id": "item item_id example_id question_id sample_id segment_id seg_id prompt_id task_id pair_id"
    " | custom_id hit_id qid",
    "repeat": "repeat trial epoch attempt",
    "system": "system system_id system_name model model_id model_name generator",
    "rater": "rater rater_id annotator annotator_id worker worker_id coder reviewer evaluator",
    "judge": "judge",
    "criterion": "criterion criteria dimension aspect",
    "score": "score rating grade",
    "first response": "response_a output_a answer_a response_1 output_1 answer_1 text_a",
    "second response": "response_b output_b answer_b response_2 output_2 answer_2 text_b",
    "first system": "system_a model_a author_a left system_1 model_1 generator_1",
    "second system": "system_b model_b author_b right system_2 model_2 generator_2",
    "first length": "length_a len_a len_1 len_left len_system",
    "second length": "length_b len_b len_2 len_right len_baseline",
    "winner": "winner verdict preference preferred choice vote",
    "win probability": "p_a p_system_wins",
    "human verdict": "human human_winner",
    "user": "user user_id",
    "time": "time timestamp created_at ts date",
    "latency": "latency latency_ms latency_s latency_seconds",
    "tokens": "tokens total_tokens",
    "cost": "cost cost_usd",
    "tags": "tags tag",
    "thumbs": "thumbs thumb",
}
IN_PLURAL_TOO = frozenset({"prediction", "reference", "gold label", "probability", "input", "context", "id"})
_EXAMPLE_KEYS = {name.replace("_", "") for name in NAMES["example id"].split()} - {"item", "|"} | {"docid"}
_KEY_LIKE = re.compile(r"(?:^|[_.])(?:id|uid|uuid|guid|key)$")


@lru_cache(1 << 16)
def fold(name: str) -> str:
    """A name without what people vary: letter case, padding, and spaces or hyphens for underscores."""
    return re.sub(r"[\s_-]+", "_", name.strip("\ufeff\u200b").strip()).casefold()


@lru_cache(1 << 16)
def run_together(name: str) -> str:
    """The form in which a usual name is looked up.

    >>> run_together("HITId"), run_together("hit_id"), run_together("Latency (ms)")
    ('hitid', 'hitid', 'latencyms')
    """
    return re.sub(r"[_()]", "", fold(name))


def key_rank(name: str) -> int | None:
    """How surely a column of this name tells examples apart, from 0; None if its name does not suggest that.

    >>> [key_rank(name) for name in ("ID", "custom_id", "doc_id", "requestId", "valid")]
    [0, 1, 1, 2, None]
    """
    if run_together(name) in ("id", "ids"):
        return 0
    if run_together(name) in _EXAMPLE_KEYS:
        return 1
    return 2 if _KEY_LIKE.search(fold(name)) or re.search(r"[a-z](?:Id|ID|Key)$", name.strip()) else None


@dataclass(frozen=True)
class Role:
    """The names under which one command looks for one role. All but `rows` list names between spaces."""

    rows: str | tuple[str, ...] = ()  # of NAMES
    first: str = ""  # before the table's names, in this order
    last: str = ""  # after them, in this order
    never: str = ""
    doubtful: str = ""  # these often hold something else, so they do not outrank the table's later names
    numbered: str = ""  # a pattern for further columns of the role, such as ref2
    several: bool = False  # whether the user may name several columns

    @cached_property
    def ranks(self) -> list[list[str]]:
        """The names, best first. Those in one list are equally good."""
        own = {*self.first.split(), *self.last.split(), *self.never.split()}
        tiers = zip_longest(*(NAMES[row].split("|") for row in self._rows), fillvalue="")
        shared = [[name for name in " ".join(tier).split() if name not in own] for tier in tiers]
        return [
            *([name] for name in self.first.split()),
            *filter(None, shared),
            *([name] for name in self.last.split()),
        ]

    @property
    def _rows(self) -> tuple[str, ...]:
        return (self.rows,) if isinstance(self.rows, str) else self.rows

    @cached_property
    def order(self) -> dict[str, tuple[int, int]]:
        """Each name, run together -> its rank and its position in the rank."""
        endings = ("s", "") if IN_PLURAL_TOO.intersection(self._rows) else ("",)
        return {
            run_together(name) + ending: (rank, position)
            for ending in endings
            for rank, names in enumerate(self.ranks)
            for position, name in enumerate(names)
        }


@dataclass(frozen=True, eq=False)
class Precedence:
    """The roles that a command looks for. A column that two roles want goes to the earlier one."""

    title: str  # in the manual
    roles: Mapping[str, Role]
    synonyms: Mapping[str, str] = field(default_factory=dict)  # other names by which the user may call a role
    refuses_ties: bool = False  # otherwise the earliest name of a rank wins

    @cached_property
    def usual(self) -> frozenset[str]:
        """The names that mark a header. A single letter could be anything."""
        return frozenset(name for role in self.roles.values() for name in role.order if len(name) > 1)
