"""Line up the rows of two tables: by a column that tells their examples apart, or else by position."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from textgauge.data.cells import as_keys, as_number
from textgauge.data.columns import Finder, column_named, has_column
from textgauge.data.names import fold, key_rank, run_together
from textgauge.data.table import Table, Unconverted, Unreadable, quoted
from textgauge.errors import InputError, NotStreamableError, counted
from textgauge.grouping import positions_of
from textgauge.messages import Advice, Message, Option, Term

if TYPE_CHECKING:
    from typing import TypedDict

    class JoinRecord(TypedDict):
        leader: str
        other: str
        on: list[str]
        other_on: list[str]


_SCORED = ("prediction", "reference", "probability")
_SAME_ORDER = "put the same examples in the same order everywhere."
_NAME_THE_KEY = Advice(
    " Or name the column that says which example a row is: ", Option("field", "COLUMN", key="id"), "."
)


class Pair(NamedTuple):
    """A column of the leading table, and the other table's column of the same thing."""

    ours: str
    theirs: str

    def __str__(self) -> str:
        return f'"{self.ours}"' if self.ours == self.theirs else f'"{self.ours}" = "{self.theirs}"'


class Join(NamedTuple):
    """How the rows of `other` pair with those of `leader`. Both are names. With no `columns`, it is by position."""

    leader: str
    other: str
    columns: tuple[Pair, ...] = ()  # several only where it takes them all to tell the examples apart

    def __str__(self) -> str:
        how = f"on {' and '.join(map(str, self.columns))}" if self.columns else "by position"
        return f"{self.other} is joined to {self.leader} {how}"

    def to_dict(self) -> "JoinRecord":
        """`on` has the leader's columns, and `other_on` the other's."""
        ours, theirs = [pair.ours for pair in self.columns], [pair.theirs for pair in self.columns]
        return {"leader": self.leader, "other": self.other, "on": ours, "other_on": theirs}

    def line_up(self, leader: Table, table: Table, gaps: bool = False) -> Table:
        """`table` in the order of `leader`. Both must have the same examples, since dropping any changes a score.

        With `gaps`, the leader says which examples count. One that `table` lacks gets None throughout.
        """
        if not self.columns:
            if len(leader) != len(table):
                short, long = sorted((leader, table), key=len)
                raise unequal(short, long.between(len(short), len(long)), len(short), len(long))
            return table
        ours, theirs = zip(*self.columns, strict=True)
        wanted, present = rows_by_key(leader, *ours), rows_by_key(table, *theirs)
        if gaps:
            return _with_gaps(leader, wanted, table, present, theirs)
        for has, rows, lacks, others in ((leader, wanted, self.other, present), (table, present, self.leader, wanted)):
            if missing := [key for key in rows if key not in others]:
                more = f", nor are {len(missing) - 1} more" if len(missing) > 1 else ""
                raise InputError(
                    f'{", ".join(theirs)} "{missing[0]}" is not in {lacks}{more}.',
                    place=has.place(rows[missing[0]]),
                    fix='give both the same examples; a system that gave no output can have "".',
                )
        return table if list(wanted) == list(present) else table.take([present[key] for key in wanted])


def keys(table: Table, column: str) -> list[str]:
    """A column in which every row must have a value."""
    found: list[Any] = as_keys(table.cells(column))
    if None in found:
        raise InputError(f'"{column}" is empty.', place=table.place(found.index(None)), fix="give every row one.")
    return found


def rows_by_key(table: Table, *columns: str) -> dict[str, int]:
    """Each row by its values in these columns, which must tell all the rows apart."""
    ids = _combined([keys(table, column) for column in columns])
    rows = {key: row for row, key in enumerate(ids)}
    if len(rows) < len(ids) and (error := first_repeat(table, ", ".join(columns), ids)):
        raise error
    return rows


def _combined(columns: Sequence[list[Any]]) -> list[Any]:
    return columns[0] if len(columns) == 1 else [", ".join(map(repr, row)) for row in zip(*columns, strict=True)]


def first_repeat(table: Table, column: str, ids: Sequence[str | None]) -> InputError | None:
    if len(set(ids)) == len(ids):
        return None
    rows: dict[str | None, int] = {}
    for row, key in enumerate(ids):
        if key is not None and (earlier := rows.setdefault(key, row)) != row:
            place = table.place(earlier)
            return repeated_id(column, key, f"{place.unit} {place.number}", table.place(row))
    return None


def repeated_id(column: str, key: str, earlier: str, place: str) -> InputError:
    systems = Advice(" If the file holds several systems, add ", Option("systems", "FIELD"), ".")
    cause = f'duplicate {column} "{key}": {earlier} has it too.'
    others = Advice(Term("in_scoring", " Test sets"), " need ", Option("sets"), " and seeds ", Option("runs"), ".")
    return InputError(cause, place=place, fix="give each example its own id." + systems + others)


def _with_gaps(
    leader: Table, wanted: dict[str, int], table: Table, present: dict[str, int], columns: Sequence[str]
) -> Table:
    if wanted.keys().isdisjoint(present):
        ours, theirs = next(iter(wanted)), next(iter(present))
        cause = f'no {columns[0]} is in {leader.name}, which has "{ours}" where this has "{theirs}".'
        raise InputError(cause, place=table.place(0), fix="check that the files belong together, and spell ids alike.")
    warnings = []
    if extra := [key for key in present if key not in wanted]:
        warnings.append(
            f"{table.name} has {counted(len(extra), 'id')} that {leader.name} lacks ({quoted(extra, 3)}), "
            "which cannot be scored and are left out."
        )
    gap = replace(table.between(len(table) - 1, len(table)), columns={name: [None] for name in table.columns})
    joined = Table.join([table, gap]).take([present.get(key, len(table)) for key in wanted])
    filled = {columns[0]: list(wanted)} if len(columns) == 1 else {}
    return replace(joined, columns={**joined.columns, **filled}, warnings=warnings)


def _is_lines(table: Table) -> bool:
    return bool(table.sole) and table.textual


def is_blank_lines(table: Table) -> bool:
    return _is_lines(table) and not any(line.strip() for line in table.columns[table.sole or ""])


def without_spare_lines(tables: list[Table]) -> list[Table]:
    """Blank lines at the end of a text file are no examples where the other files have ended."""
    size = min(map(len, tables))
    if not all(len(table) == size or is_blank_lines(table.between(size, len(table))) for table in tables):
        return tables

    def cut(table: Table) -> Table:
        spare = counted(len(table) - size, "blank line")
        warning = f"{table.name} ends in {spare} past the last example of the other files, which is not scored."
        return replace(table.between(0, size), warnings=[*table.warnings, warning])

    return [cut(table) if len(table) > size else table for table in tables]


def unequal(short: Table, excess: Table, short_size: int, long_size: int) -> InputError:
    """`excess` is the longer table from where the other ends. Of either, some rows are enough."""
    fix = "each needs one entry per example, in the same order. A blank line is an example."
    if _is_lines(short) and any("\r" in cell for cell in short.columns[short.sole or ""]):
        fix = f"{short.name} has both LFs and bare CRs, which then end no line: convert them if they are line ends."

    def has(table: Table, size: int) -> str:
        return f"{table.name} has {counted(size, 'line' if _is_lines(table) else 'example')}"

    return InputError(f"{has(excess, long_size)}, but {has(short, short_size)}.", place=excess.place(0), fix=fix)


# Which columns join two tables.


class _Shared(NamedTuple):
    """A column that both tables have, with its values on each side."""

    pair: Pair
    rank: int | None  # of its name, as a key
    ours: list[str | None]
    theirs: list[str | None]

    @staticmethod
    def of(leader: Table, table: Table, pair: Pair, rank: int | None) -> "_Shared":
        return _Shared(pair, rank, _values(leader, pair.ours), _values(table, pair.theirs))

    @property
    def is_unique(self) -> bool:
        return all(len(set(side) - {None}) == len(side) for side in (self.ours, self.theirs))

    @property
    def overlaps(self) -> bool:
        return not (set(self.ours) - {None}).isdisjoint(self.theirs)

    @property
    def is_reordered(self) -> bool:
        return self.ours != self.theirs and Counter(self.ours) == Counter(self.theirs)

    @property
    def joins(self) -> bool:
        return self.is_unique and (self.is_reordered if self.rank is None else self.overlaps)

    @property
    def shows_other_order(self) -> bool:
        """Whether these are the examples' own texts in another order, though repeats or edits make them no key."""
        if self.ours == self.theirs or not _are_own_texts(self.ours):
            return False
        texts = set(self.ours)
        return len(_moved(self.ours, self.theirs)) > 1 and _are_few(texts.difference(self.theirs), texts)

    def partners(self) -> list[int | None]:
        """The other table's row for each of the leader's."""
        rows = {key: row for row, key in enumerate(self.theirs)}
        return list(map(rows.get, self.ours))


def _values(table: Table, column: str) -> list[str | None]:
    return as_keys([None if type(cell) is Unreadable else cell for cell in table.columns[column]])


def _are_own_texts(values: Sequence[str | None]) -> bool:
    """Unlike labels and measurements, which two examples may share by chance."""
    return 2 * len(set(values)) > len(values) and any(value and as_number(value) is None for value in values[:100])


def _moved(ours: Sequence[str | None], theirs: Sequence[str | None]) -> set[str | None]:
    """The values that both sides have out of place."""
    differing = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    return {a for a, _ in differing} & {b for _, b in differing} - {None}


def _are_few(lacking: set[Any], texts: set[Any]) -> bool:
    return len(lacking) <= max(len(texts) // 10, 1)


def _possible_keys(table: Table, finder: Finder) -> dict[str, str]:
    """By their names run together: the columns that are not scored, and whose first cell could tell an example."""
    scored = {table.sole, *(column for column in table.columns if fold(column) in map(fold, finder.values))}
    for role in finder.precedence.roles.keys() & _SCORED:
        with suppress(InputError):  # a metric that needs the role will raise it
            for column in finder.find(table, role):
                scored |= {column, *(other for other in table.columns if fold(column).startswith(f"{fold(other)}."))}

    def could_be_key(first: object) -> bool:
        if isinstance(first, list):  # messages could be a key, but not a vector of numbers
            return any(isinstance(item, str | dict) for item in first[:1]) and not table.task
        return not isinstance(first, Unreadable)

    firsts = {name: (x[:1] if isinstance(x, Unconverted) else x)[0] for name, x in table.columns.items() if len(table)}
    columns = [column for column, first in firsts.items() if column not in scored and could_be_key(first)]
    for column, first in firsts.items():  # a key may be inside an object, as meta.id is
        inner = (
            [f"{column}.{key}" for key in first if key_rank(str(key)) is not None] if isinstance(first, dict) else []
        )
        columns += [column_named(table, path, path) for path in inner if path not in scored and has_column(table, path)]
    return {run_together(column): column for column in columns}


def _pairs(leader: Table, table: Table, finder: Finder) -> Iterator[tuple[Pair, int | None]]:
    """The columns that could join two tables, each with the rank of its name as a key."""
    if leader.sole and table.sole and len(leader.columns) == len(table.columns) == 1:
        return
    ours, theirs = _possible_keys(leader, finder), _possible_keys(table, finder)
    shared = {Pair(column, theirs[name]): key_rank(column) for name, column in ours.items() if name in theirs}
    yield from sorted(shared.items(), key=lambda item: 3 if item[1] is None else item[1])
    # Keys of different names, as id and custom_id, join only as any other column does.
    own_keys = [[column for column in side.values() if key_rank(column) is not None] for side in (ours, theirs)]
    for pair in (Pair(own, other) for own in own_keys[0] for other in own_keys[1]):
        if run_together(pair.ours) != run_together(pair.theirs):
            yield pair, None
    if "input" in finder.precedence.roles and "input" not in finder.named:  # as question and prompt
        inputs = [finder.candidates(side.values())["input"] for side in (ours, theirs)]
        if all(inputs) and not set(map(run_together, inputs[0])) & set(map(run_together, inputs[1])):
            yield Pair(inputs[0][0], inputs[1][0]), None
    if {"prediction", "reference"} <= finder.precedence.roles.keys() and not table.sole:
        # Beside a file of references, those that a system's file repeats are not scored, and show its order.
        gold, own = (finder.candidates(side.columns) for side in (leader, table))
        references = [leader.sole] if leader.sole and not leader.task else gold.get("reference")
        if references and own.get("reference") and own.get("prediction") and not gold.get("prediction"):
            yield Pair(references[0], own["reference"][0]), None


def _has(table: Table, column: str) -> bool:
    """A path becomes a column when it is first asked for."""
    return column in table.columns or (has_column(table, column) and column_named(table, column, column) == column)


def _id_pair(leader: Table, table: Table, finder: Finder) -> Pair | None:
    ids = [finder.column(side, "id") for side in (leader, table)] if "id" in finder.precedence.roles else [None, None]
    return Pair(ids[0], ids[1]) if ids[0] and ids[1] else None


def leading(tables: Sequence[Table], finder: Finder) -> int:
    """Which table the others are joined to: the first with ids, or else the first that can be joined to the most."""
    for position, table in enumerate(tables):
        if finder.find(table, "id"):
            return position
    names = [_possible_keys(table, finder) for table in tables] if len(tables) > 2 else [{}]

    def reach(position: int) -> list[int]:
        own = names[position]
        shared = [[own[name] for name in own.keys() & other] for other in names if other is not own]
        return [sum(any(key_rank(name) is not None for name in both) for both in shared), sum(map(bool, shared))]

    return max(range(len(names)), key=reach)


def find_join(leader: Table, table: Table, finder: Finder, systems: tuple[str, str] | None = None) -> Join:
    """Join on the ids; else on a shared column that is named like a key, or whose unique values are in another order.

    Ids that the tables have none of in common name rows instead of examples, so another column may serve.
    `systems` names the two tables if they are systems of one long file.
    """
    join = Join(*(f'system "{name}"' for name in systems)) if systems else Join(leader.name, table.name)  # type: ignore[arg-type]
    ids = _id_pair(leader, table, finder)
    if ids and ("id" in finder.named or _Shared.of(leader, table, ids, 0).overlaps):
        return join._replace(columns=(ids,))
    shared = [_Shared.of(leader, table, pair, rank) for pair, rank in _pairs(leader, table, finder)]
    same_name = [x for x in shared if run_together(x.pair.ours) == run_together(x.pair.theirs)]
    if found := [x for x in same_name if x.joins] or [x for x in shared if x.joins]:
        _refuse_disagreement(found[0], same_name, leader, table)
        return join._replace(columns=(found[0].pair,))
    parts = [x for x in shared if x.rank is not None and x.overlaps]
    if len(parts) > 1:
        whole = _Shared(parts[0].pair, 0, _combined([x.ours for x in parts]), _combined([x.theirs for x in parts]))
        if whole.is_unique and (whole.ours == whole.theirs or whole.is_reordered):
            return join._replace(columns=tuple(x.pair for x in parts))
    if ids and not systems:
        return join._replace(columns=(ids,))
    # These can only be the examples' keys, so lining up on one says what is wrong with it.
    faulty = (x for x in shared if x.rank == 1 and (x.is_reordered or (x.is_unique and not systems) or _has_slip(x)))
    if key := next(faulty, None):
        return join._replace(columns=(key.pair,))
    if len(leader) == len(table):
        _refuse_other_order(shared, leader, table)
    return join


def _refuse_other_order(shared: Sequence[_Shared], leader: Table, table: Table) -> None:
    for column in (column for column in shared if column.shows_other_order):
        moved = _moved(column.ours, column.theirs)
        row = next(row for row, text in enumerate(column.ours) if text in moved and text != column.theirs[row])
        cause = Message(
            "in order, this pairs with ",
            leader.place(row),
            f", but {column.pair} shows another order, and cannot pair the rows since some values repeat or differ.",
        )
        fix = 'put the examples in the same order, or give each an "id".' + _NAME_THE_KEY
        raise InputError(cause, place=table.place(row), fix=fix)


def _has_slip(column: _Shared) -> bool:
    """Whether this would be a key in another order, but for a few repeated or empty values."""
    differing = sum(a != b for a, b in zip(column.ours, column.theirs, strict=False) if a and b)
    return differing > 1 and column.overlaps and 2 * len(set(column.ours)) > len(column.ours)


def _refuse_disagreement(chosen: _Shared, shared: Sequence[_Shared], leader: Table, table: Table) -> None:
    def stays_in_place(column: _Shared) -> bool:
        """Numbers in the same order on both sides may only count the rows."""
        is_same = column.ours == column.theirs and column.is_unique
        return is_same and any(as_number(value) is None for value in column.ours)

    rivals = [column for column in shared if column is not chosen and (column.joins or stays_in_place(column))]
    partners = chosen.partners() if rivals else []
    for rival in rivals:
        for row, (ours, theirs) in enumerate(zip(partners, rival.partners(), strict=True)):
            if ours != theirs and ours is not None and theirs is not None:
                cause = Message(f"by {chosen.pair} this pairs with ", table.place(ours), f", but by {rival.pair} with ")
                fix = 'call the column that says which example a row is "id" in both.' + _NAME_THE_KEY
                raise InputError(cause + table.place(theirs) + ".", place=leader.place(row), fix=fix)


def find_item_key(leader: Table, table: Table, likeliest: Pair, key_like: Sequence[list[str]], option: str) -> Pair:
    """The key of tables in which many rows have the same item, and which may share only some items, as ratings do.

    A column that both have goes before the `likeliest` two, which may merely both look like ids. `key_like` lists each
    table's columns that could name an item. `option` is the one with which the user names the leader's.
    """
    usual = _Shared.of(leader, table, likeliest, None)
    ours = _item_keys(leader, likeliest.ours, likeliest.theirs, key_like[0])
    theirs = _item_keys(table, likeliest.theirs, likeliest.ours, key_like[1])
    pairs = (Pair(own, other) for own in ours for other in theirs if run_together(own) == run_together(other))
    shared = [column for pair in pairs if (column := _Shared.of(leader, table, pair, None)).overlaps]
    for column in shared:
        if column.ours == usual.ours or column.theirs == usual.theirs:
            return column.pair
    if shared and not usual.overlaps:
        return shared[0].pair
    for column in shared:
        meaning = dict(zip(usual.ours, column.ours, strict=True))
        if any(meaning.get(item, key) != key for item, key in zip(usual.theirs, column.theirs, strict=True)):
            cause = f'its "{likeliest.theirs}" and its "{column.pair.theirs}" lead to different rows of {leader.name}.'
            fix = f"name the column of {leader.name} that is right, as in " + Option(option, likeliest.ours, key="item")
            raise InputError(cause, place=table.name, fix=fix + ".")
    return likeliest


def _item_keys(table: Table, likeliest: str, others: str, key_like: list[str]) -> list[str]:
    """The columns that tell the items apart as well as the likeliest does. `others` is the other side's likeliest."""
    found, size = [likeliest], len(set(_values(table, likeliest)))
    namesakes = [column for column in table.columns if fold(column) == fold(others)]
    for column in [*namesakes, *key_like]:
        values = set(_values(table, column))
        numbers_rows = fold(column) in ("id", "row") and len(values) > size  # as a rating's own id does
        if None not in values and len(values) >= size and not numbers_rows:
            found.append(column)
    return found


# References with a row for each.


def may_join(leader: Table, table: Table, finder: Finder) -> bool:
    """Whether the tables share a column that could say which example a row is."""
    return any(_pairs(leader, table, finder)) or _id_pair(leader, table, finder) is not None


def repeating_key(references: Table, system: Table, finder: Finder) -> Pair | None:
    """The column that tells a system's examples apart, and that has several rows for an example in `references`.

    None where it is in doubt, because some other shared column varies within an example or pairs the rows otherwise.
    """
    if len(references) <= len(system):
        return None
    ids = _id_pair(references, system, finder)
    pairs: dict[Pair, int | None] = {ids: 0} if ids else {}
    if "id" not in finder.named:
        pairs |= _pairs(references, system, finder)
    scored = finder.find(references, "reference")
    shared = [_Shared.of(references, system, pair, rank) for pair, rank in pairs.items() if pair.ours not in scored]
    shared = [column for column in shared if column.overlaps]
    # Beside one example, a constant such as the name of the split would pass for a key.
    unique = [
        x for x in shared if len(set(x.theirs) - {None}) == len(system) and (len(system) > 1 or x.rank is not None)
    ]
    key = next((x for x in unique if None not in x.ours and len(set(x.ours)) < len(references)), None)
    if key is None or not all(_agree(key.partners(), column.partners()) for column in unique):
        return None
    inputs = [_values(references, name) for name in finder.candidates(references.columns).get("input", [])[:1]]
    for values in (*inputs, *(column.ours for column in shared if column.rank is not None)):
        if len({pair for pair in zip(key.ours, values, strict=True) if pair[1] is not None}) > len(set(key.ours)):
            return None
    return key.pair


def _agree(ours: list[int | None], theirs: list[int | None]) -> bool:
    return all(a == b or a is None or b is None for a, b in zip(ours, theirs, strict=True))


# Several systems in one long table.


def rows_by_system(table: Table, field: str, option: str = "systems") -> dict[str, Table]:
    rows = positions_of(keys(table, column_named(table, field, Option(option))))
    return {name: table.take(members) for name, members in rows.items()}


def line_up_systems(systems: dict[str, Table], finder: Finder) -> tuple[dict[str, Table], list[Join]]:
    """The systems of one long table, all in the first one's order of examples; and how each was joined to it."""
    (first_name, first), *others = systems.items()
    ordered, joins = {first_name: first}, []
    for name, other in others:
        joins.append(join := find_join(first, other, finder, (first_name, name)))
        if not join.columns:
            _check_positions(first, other, join, finder)
        ordered[name] = join.line_up(first, other)
    return ordered, joins


def _check_positions(first: Table, other: Table, join: Join, finder: Finder) -> None:
    """The references must bear out a pairing by position."""
    fix = 'give each row the "id" of its example.' + _NAME_THE_KEY
    if len(other) != len(first):
        cause = f"{join.other} has {counted(len(other), 'row')}, but {join.leader} has {len(first)}."
        raise InputError(cause, place=first.name, fix=fix)
    for ours, theirs in zip(finder.find(first, "reference"), finder.find(other, "reference"), strict=False):
        for row, (a, b) in enumerate(zip(first.columns[ours], other.columns[theirs], strict=True)):
            if a != b:
                cause = "in order, this row pairs with " + first.place(row) + ", but their references differ."
                raise InputError(cause, place=other.place(row), fix=fix)


# Inputs that are too large to hold.


@dataclass
class _SharedColumn:
    """What a stream has shown of one column that both inputs have."""

    rank: int | None
    firsts: tuple[set[Any], set[Any]]  # the values of each side's first chunk
    balance: int = 0  # the sum of the leader's hashes, less the other's: 0 if both have the same values
    differs: bool = False
    is_unique: bool = True  # within each chunk
    overlaps: bool = False
    has_own_texts: bool = False  # in the leader's first chunk
    lacking: set[Any] = field(default_factory=set)  # those of them that the other has not shown
    moved: set[Any] = field(default_factory=set)  # some values that were out of place

    def add(self, ours: list[Any], theirs: list[Any]) -> None:
        self.is_unique = self.is_unique and len(set(ours)) == len(ours) and None not in ours
        if ours == theirs:
            self.overlaps = True
            return
        self.differs = True
        self.balance += sum(map(hash, ours)) - sum(map(hash, theirs))
        if self.has_own_texts and len(self.moved) < 2:
            self.moved |= _moved(ours, theirs) | self.lacking.intersection(theirs)
        self.lacking.difference_update(theirs)
        if self.rank is not None and not self.overlaps:
            seen = ((self.firsts[0], theirs), (self.firsts[1], ours), (set(ours), theirs))
            self.overlaps = any(not (values - {None}).isdisjoint(others) for values, others in seen)

    @property
    def is_out_of_order(self) -> bool:
        may_be_key = self.is_unique or self.rank is not None or self.has_own_texts
        is_key = self.rank is not None and (self.overlaps if self.rank == 2 else True) and self.is_unique
        shows_other_order = len(self.moved) > 1 and _are_few(self.lacking, self.firsts[0])
        return self.differs and ((may_be_key and not self.balance) or is_key or shows_other_order)


@dataclass
class ChunkedJoin:
    """Pairs two inputs chunk by chunk, as `find_join` would pair them whole, or raises `NotStreamableError`.

    Give `line_up` each two chunks of equal length in turn, then call `finish`. `systems` is as for `find_join`.
    """

    finder: Finder
    systems: tuple[str, str] | None = None
    _names: tuple[str, str] | None = None
    _ids: Pair | None = None
    _watched: dict[Pair, _SharedColumn] = field(default_factory=dict)

    def line_up(self, leader: Table, table: Table) -> Table:
        """Ids may be in another order within a chunk. Any other key must be in the same order."""
        ids = _id_pair(leader, table, self.finder)
        if self._names is None:
            self._start(leader, table, ids)
        if self._ids and ids:
            if leader.columns[ids.ours] == table.columns[ids.theirs]:
                keys(leader, ids.ours)
                return table
            column = _Shared.of(leader, table, ids, 0)
            if set(column.ours) != set(column.theirs):
                row = next(row for row, (a, b) in enumerate(zip(column.ours, column.theirs, strict=True)) if a != b)
                cause = "the ids of " + leader.place(row) + " and " + table.place(row) + " differ."
                raise NotStreamableError(cause, fix=_SAME_ORDER)
            return Join(leader.name, table.name, (ids,)).line_up(leader, table)
        if self._ids:
            raise NotStreamableError("the ids end at " + leader.place(0) + ".", fix="give every row an id.")
        for pair, watched in self._watched.items():
            if _has(leader, pair.ours) and _has(table, pair.theirs):
                ours, theirs = list(leader.columns[pair.ours]), list(table.columns[pair.theirs])
                # Equal texts, such as the sources, need not be read as keys to tell that they are in the same order.
                if watched.rank is not None or ours != theirs or set(map(type, ours)) != {str}:
                    ours, theirs = _values(leader, pair.ours), _values(table, pair.theirs)
                watched.add(ours, theirs)
            if watched.rank is not None and watched.is_out_of_order and watched.overlaps and watched.is_unique:
                raise self._out_of_order(pair)
        if self.systems:
            try:
                _check_positions(leader, table, Join(*self.systems), self.finder)
            except InputError as error:  # a key that is out of order may yet pair them
                cause = "the systems' references are in different orders at " + (error.place or "") + "."
                raise NotStreamableError(cause, fix=_SAME_ORDER) from None
        return table

    def _start(self, leader: Table, table: Table, ids: Pair | None) -> None:
        first, second = (f'system "{name}"' for name in self.systems) if self.systems else (leader.name, table.name)
        self._names = first, second
        if ids and ("id" in self.finder.named or _Shared.of(leader, table, ids, 0).overlaps):
            self._ids = ids
            return
        for pair, rank in _pairs(leader, table, self.finder):
            # Ids that name rows differ throughout, which is no fault while another column or the position can serve.
            rank = 2 if rank is not None and (self.systems or rank == 0) else rank
            column = _Shared.of(leader, table, pair, rank)
            ours, theirs = set(column.ours), set(column.theirs)
            has_own_texts = _are_own_texts(column.ours)
            self._watched[pair] = _SharedColumn(
                rank, (ours, theirs), has_own_texts=has_own_texts, lacking=ours - theirs
            )

    def _out_of_order(self, pair: Pair) -> NotStreamableError:
        cause = f"{pair} is not in the same order in {' and '.join(self._names or ())}."
        return NotStreamableError(cause, fix=_SAME_ORDER)

    @property
    def is_in_doubt(self) -> bool:
        """Whether a column that could yet turn out to be the key has differed."""
        return any(watched.differs for watched in self._watched.values())

    def finish(self) -> Join:
        """How the inputs were paired. Only now can it be known that no column had the same values in another order."""
        assert self._names is not None
        if self._ids:
            return Join(*self._names, (self._ids,))
        for pair, watched in self._watched.items():
            if watched.is_out_of_order:
                raise self._out_of_order(pair)
        same = [pair for pair, x in self._watched.items() if x.rank is not None and x.is_unique and not x.differs]
        ids = [pair for pair in self._watched if key_rank(pair.ours) == key_rank(pair.theirs) == 0]
        if ids and not same and not self.systems:
            raise self._out_of_order(ids[0])
        return Join(*self._names, tuple(same[:1]))
