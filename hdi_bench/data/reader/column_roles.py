"""Which column holds the user, the item, the rating and the time. In doubt, the user is asked."""

import re

from hdi_bench.data.read_options import ReadOptions, is_none, option, pasted
from hdi_bench.data.reader.column_names import ROLES, ROW_NUMBERS, named_columns
from hdi_bench.data.reader.table import Table, cell_at, listed, shown
from hdi_bench.errors import InputError, suggest

MATRIX_HINT = f"If each row is a user and each column an item, set {pasted(layout='matrix')}."
INTERACTIONS_HINT = f"If each row is a click, a purchase or the like, set {pasted(rating='none')}."
TIME = (
    r"\d{8,}(\.\d*)?$|\d\.\d+e\+?(0?[7-9]|1\d)$"
    r"|(\S+ )?\d+[-/. ](\d+|[^\W\d]+)[-/. ]\d+|\w+ \d+,? \d{4}"
)


def find_roles(table: Table, options: ReadOptions, rated: bool) -> tuple[dict[str, int], str]:
    """Return each role's position, and why no column is the time if there is a doubt.

    The options decide, else the header. Without a header, the usual order holds. Interactions
    have no role "rating", and may have the role "count".
    """
    needed: tuple[str, ...] = ROLES[:3] if rated and not options.has_no_ratings else ROLES[:2]
    columns: dict[str, int] = {}
    for role in (*ROLES, "count"):
        given = getattr(options, role)
        if given is not None and not (role not in ROLES[:2] and is_none(given)):
            if (position := locate(table, role, given)) in columns.values():
                raise InputError(f"{table.source}: {option(role)} names a column already in use.")
            columns[role] = position
    candidates = named_columns(table.names, options) if table.names else _usual(table, options)
    taken, time_problem = set(columns.values()), ""
    for role in (*needed, "time"):
        found = [n for n in candidates.get(role, ()) if n not in taken]
        if role == "time":  # a column of words, such as Weekend, is no time
            found = [n for n in found if mostly(table, n, r".*\d") and options.time is None]
        if role in columns or not found:
            continue
        choices = " or ".join(label(table, n) for n in found[-5:])
        doubt = f"the {role} could be {choices}. Choose with {option(role)}."
        if len(found) == 1:
            if role != "time":
                _refuse_passed_over(table, options, role, found[0])
            columns[role] = found[0]
            taken.add(found[0])
        elif role == "time":
            time_problem = f"in {table.source} {doubt}"
        else:
            raise InputError(f"{table.source}: {doubt}")
    if rated and options.has_no_ratings:
        columns = _earlier_count(table, options, taken) | columns
        needed = (*needed, "count") if "count" in columns else needed
    elif "rating" not in columns and _holds_only_pairs(table, options, taken):
        needed = ROLES[:2]
    if missing := [role for role in needed if role not in columns]:
        raise _unknown_roles(table, missing, taken, options)
    if not table.names and not (options.layout or table.layout):
        if all(mostly(table, columns[role], r"-?\d+\.\d*[1-9]\d*$") for role in ROLES[:2]):
            raise matrix_doubt(table, "its ids are fractions")
        if mostly(table, columns["item"], r"\d+:[\d.]+$"):
            raise InputError(
                f"{table.source} looks like libFM's or libSVM's index:value format. Write a user, "
                f"an item and a rating in each row. If these are ids, set {pasted(layout='rows')}."
            )
    return {role: columns[role] for role in (*needed, "time") if role in columns}, time_problem


def _refuse_passed_over(table: Table, options: ReadOptions, role: str, position: int) -> None:
    """A column that the model's own file had beside that of the `role` means something else."""
    own, name = options.precedent.names.get(role), table.names[position] if table.names else ""
    if own and name in options.precedent.unused:
        raise InputError(
            f"{table.source} has no column {shown(own)}, which the model took as the {role} in "
            f"place of {shown(name)}. To use that column now, set {pasted(**{role: name})}."
        )


def _holds_only_pairs(table: Table, options: ReadOptions, taken: set[int]) -> bool:
    """Whether no column could be a rating. Without a header, one that looks like times could."""
    if options.precedent.width or options.scale:
        return False
    if not table.names:
        return table.width == 2
    return all(
        n in taken or name in ROW_NUMBERS[1:] or _counts_rows(table, n)
        for n, name in enumerate(table.names)
    )


def _counts_rows(table: Table, position: int) -> bool:
    """Whether a column is the unnamed first one in which pandas and R number the rows."""
    return position == 0 and table.names is not None and not table.names[0]


def _earlier_count(table: Table, options: ReadOptions, taken: set[int]) -> dict[str, int]:
    """The column that held the counts in the model's own file, if this file has it too."""
    precedent = options.precedent
    if options.count is not None or options.rating is not None:
        return {}
    if table.names:
        name = precedent.names.get("count", "").casefold()
        found = [n for n, own in enumerate(table.names) if name and own.casefold() == name]
    else:
        is_alike = "count" in precedent.positions and precedent.width == table.width
        found = [precedent.positions["count"]] if is_alike else []
    if found and found[0] not in taken:
        return {"count": found[0]}
    free = [n for n in range(table.width) if n not in taken and not _counts_rows(table, n)]
    other = _example(table, ["rating"], free)["rating"]
    if "count" in precedent.names | precedent.positions and other != "NAME":
        raise InputError(
            f"{table.source}: the model was fitted with counts, but their column is not here. "
            f"If another holds them, name it, as in {pasted(count=other)}. To count each row "
            f"once, set {pasted(rating='none')}."
        )
    if table.names and precedent.names:
        _refuse_flags(table, {table.names[n]: n for n in free}, precedent.unused)
    return {}


def _refuse_flags(table: Table, columns: dict[str, int], known: list[str]) -> None:
    """A new column such as `clicked` may say that some rows are no interactions."""
    for name, position in columns.items():
        cells = {cell_at(row, position) for row in table.sample}
        if name not in known and cells in ({"0"}, {"0", "1"}):
            raise InputError(
                f"{table.source}: the new column {shown(name)} holds 0 or 1. To count only the "
                f"rows with 1, set {pasted(count=name)}. To count each row, set "
                f"{pasted(rating='none')}."
            )


def matrix_doubt(table: Table, sign: str) -> InputError:
    """Return the error for a table that may be a matrix, as `sign` suggests."""
    rows = f"If each row is one rating, set {pasted(layout='rows')}."
    return InputError(f"{table.source} has no header, and {sign}. {MATRIX_HINT} {rows}")


def locate(table: Table, key: str, given: str | int) -> int:
    """Return the position of the column that the option `key` gives by name or by number."""
    names, where = table.names or [], f"{table.source}: {option(key)}"
    if isinstance(given, str):
        found = [n for n, name in enumerate(names) if name == given] or [
            n for n, name in enumerate(names) if name.casefold() == given.strip().casefold()
        ]
        if len(found) == 1:
            return found[0]
        if found or not given.isdecimal():
            hint = suggest(given, names[:30]) if names and not found else "Give its number."
            problem = "several columns are" if found else "no column is"
            raise InputError(f"{where}: {problem} named {shown(given)}. {hint}")
    if len(str(given)) > 9 or not 1 <= int(given) <= table.width:
        raise InputError(f"{where} is {given}, but the columns are 1 to {table.width}.")
    return int(given) - 1


def label(table: Table, position: int) -> str:
    """Return what a message calls a column."""
    name = table.names[position] if table.names else ""
    return shown(name) if name else f"column {position + 1}"


def mostly(table: Table, position: int, pattern: str) -> bool:
    """Return whether most of the filled cells in a column's sample start with `pattern`."""
    cells = [cell for row in table.sample if (cell := cell_at(row, position))]
    return 2 * sum(bool(re.match(pattern, cell[:40], re.I)) for cell in cells) > len(cells)


def _usual(table: Table, options: ReadOptions) -> dict[str, list[int]]:
    """Without a header: a user, an item and perhaps a rating, then perhaps a time."""
    precedent = options.precedent
    if options.user is None and options.item is None:
        if precedent.positions and precedent.width == table.width:
            return {role: [position] for role, position in precedent.positions.items()}
        if precedent.item_first and (precedent.positions or table.is_text):
            return {}  # this file may have the model's order, or the usual one
    width, usual = table.width, {}
    is_chosen = str(width) in (str(options.rating), str(options.count))
    if width > 2 and mostly(table, width - 1, TIME) and not is_chosen:
        width, usual = width - 1, {"time": [width - 1]}
    elif width == 4 and options.time is not None:
        width = 3
    if width <= 3 or options.rating is not None or options.count is not None:
        usual |= {role: [n] for n, role in enumerate(ROLES[: min(width, 3)])}
    return usual


def _example(table: Table, roles: list[str], free: list[int]) -> dict[str, str | int]:
    """A free column for each role. Words, times and ids are not offered as the rating."""
    names = table.names or [""] * table.width
    example: dict[str, str | int] = dict.fromkeys(roles, "NAME")
    for role in roles:
        if role == "rating":
            numeric = [n for n in free if mostly(table, n, r"-?\d{1,7}([.,]\d*)?$")]
            free = [n for n in numeric if not names[n].lower().endswith("id")]
        if free:
            n, *free = free
            example[role] = names[n] if re.fullmatch(r"[^\W\d][\w.:-]*", names[n]) else n + 1
    return example


def _unknown_roles(
    table: Table, missing: list[str], taken: set[int], options: ReadOptions
) -> InputError:
    names = table.names or [""] * table.width
    free = [n for n in range(table.width) if n not in taken]
    found = f"It has no header, and starts with {listed(table.sample[0])}."
    if item_first := options.precedent.item_first:
        found += " The model's own file had the item first."
    if table.names:
        free = [n for n in free if names[n] not in ROW_NUMBERS]
        found = f"The columns are {listed(names)}."
    if len(free) >= len(missing):
        order = ("item", "user") if item_first else ("user", "item")
        example = _example(table, [role for role in (*order, "rating") if role in missing], free)
        advice = f"Give each by its name or number, as in {pasted(**example)}."
        if missing == ["rating"] and not any(mostly(table, n, r"-?\d") for n in free):
            advice = f"If one holds ratings as numbers, name it with {option('rating')}."
        elif "rating" in missing and example["rating"] != "NAME":
            advice += f" For counts, such as plays, set {pasted(count=example['rating'])}."
    elif "rating" in missing and len(missing) == 1:
        times = " Its last column holds times." if mostly(table, table.width - 1, TIME) else ""
        advice = f"No column is left for it.{times}"
    elif len(free) == len(missing) - 1 and "rating" in missing:
        example = _example(table, missing[:-1], free)
        advice = f"Give each by its name or number, as in {pasted(**example)}."
    else:
        advice = f"Too few columns are left. If they are not parted, set {option('separator')}."
    if "rating" in missing and len(free) >= len(missing) - 1 and not options.precedent.width:
        advice += f" {INTERACTIONS_HINT}"
    if table.names and table.is_text and not taken:
        advice += " If that line is data, set `header` to false (--no-header)."
    roles = " or the ".join(missing)
    hint = f" {MATRIX_HINT}" if len(free) > 1 else ""
    return InputError(
        f"{table.source}: cannot tell which column is the {roles}. {found} {advice}{hint}"
    )
