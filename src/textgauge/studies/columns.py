"""Which column of a table of items holds what."""

from collections.abc import Mapping

from textgauge.data.columns import column_named
from textgauge.data.names import fold
from textgauge.data.table import Table
from textgauge.errors import InputError, suggest

# role -> its usual names, the likeliest first. A column goes to the first role that has its name.
ROLES = {
    role: names.split()
    for role, names in {
        "response_a": "response_a output_a answer_a response_1 output_1 answer_1 response1 text_a chosen a",
        "response_b": "response_b output_b answer_b response_2 output_2 answer_2 response2 text_b rejected b",
        "system_a": "system_a model_a author_a system_1 model_1 generator_1",
        "system_b": "system_b model_b author_b system_2 model_2 generator_2",
        "response": "response output prediction candidate completion hypothesis model_output answer summary "
        "translation reply text",
        "system": "system_id system_name model model_name model_id system generator",
        "item": "item item_id example_id question_id sample_id segment_id prompt_id task_id pair_id id doc_id",
        "question": "question input instruction prompt query source src text",
        "reference": "reference references expected gold target ground_truth expected_output ref answer answers",
        "context": "context contexts passage passages document article",
    }.items()
}
_PAIRED = ("response_a", "response_b", "system_a", "system_b")
_SINGLE = ("response", "system")
_USUAL = {name for names in ROLES.values() for name in names if len(name) > 1}


def is_field(folded: str) -> bool:
    return folded in _USUAL


def find_columns(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    """Role -> column, for one response in a row or for two. A role that is `named` as "" has no column."""
    for role in named.keys() - ROLES.keys():
        raise InputError(f'there is no role "{role}".', place="field", fix=suggest(role, ROLES))
    chosen = {role: column_named(table, name, f"the {role}") for role, name in named.items() if name}
    free = {fold(column): column for column in reversed(table.columns) if column not in chosen.values()}
    has_both = all(free.keys() & ROLES[role] for role in _PAIRED[:2])
    paired = "response" not in named and (has_both or not named.keys().isdisjoint(_PAIRED[:2]))
    columns = {}
    for role in (role for role in ROLES if role not in (_SINGLE if paired else _PAIRED)):
        usual = [] if role in named else [name for name in ROLES[role] if name in free]
        if role == "item" and "system" in columns:  # an id that the systems share, before one for each row
            usual.sort(key=lambda name: len(set(map(str, table.columns[free[name]]))) == len(table))
        if column := free.pop(usual[0]) if usual else chosen.get(role):
            columns[role] = column
    if len(table.columns) == 1 and not named and not columns:
        columns["response"] = next(iter(table.columns))
    return columns
