"""The arrays and objects of a case."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

from leadrope.grammars.nodes import EMPTY, NEVER, Node, choice, optional, repeat, rule, seq
from leadrope.grammars.schema.case import EXCEPT, EXCEPT_PATTERN, Case
from leadrope.grammars.schema.document import Schema, matches
from leadrope.grammars.schema.spelling import constant

# Compiles the values that satisfy all of some schemas, under a name.
Compile = Callable[[Sequence[Schema | bool], str], Node]

_MAX_OVERLAPPING_PATTERNS = 4


def array(case: Case, compile_all: Compile) -> Node:
    least, most = case.counts("Items")
    if any(case.each("uniqueItems")):
        case.leave("uniqueItems")
    for keyword in ("contains", "unevaluatedItems"):
        if case.each(keyword):
            case.leave(keyword)
    if most is not None and least > most:
        return NEVER

    layouts = [_layout(part) for part in case.parts]
    fixed = max([1, *(len(prefix) for prefix, _ in layouts)])
    fixed = fixed if most is None else min(fixed, most)

    def item(index: int) -> Node:
        schemas = [prefix[index] if index < len(prefix) else rest for prefix, rest in layouts]
        return compile_all(schemas, f"{case.name}-item")

    if fixed == 0:
        return seq("[", "]")
    items = repeat(seq(", ", item(fixed)), max(least - fixed, 0), None if most is None else most - fixed)
    for index in reversed(range(fixed)):
        items = seq(", " if index else "", item(index), items)
        if index >= least:
            items = rule(f"{case.name}-rest", optional(items)) if index else optional(items)
    return seq("[", items, "]")


def _layout(part: Schema) -> tuple[list[Schema | bool], Schema | bool]:
    """The schemas of an array's first items, and of the rest."""
    if isinstance(part.get("items"), list):
        return part["items"], part.get("additionalItems", True)
    return part.get("prefixItems", []), part.get("items", True)


def mapping(case: Case, compile_all: Compile, closed: bool, allows: Callable[[Schema | bool, str], bool]) -> Node:
    """Declared properties in their declared order, and any others that are allowed."""
    required = set(case.joined("required"))
    names = list(dict.fromkeys(case.joined("properties") + case.joined("required")))
    members = []
    for name in names:
        allowed = all(allows(schema, name) for schema in case.each("propertyNames"))
        value = compile_all(list(_schemas_for(case, name)), name) if allowed else NEVER
        if value is not NEVER:
            members.append((seq(constant(name), ": ", value), name in required))
        elif name in required:
            return NEVER

    if case.each("unevaluatedProperties"):
        case.leave("unevaluatedProperties")
    invites_others = case.each("additionalProperties") or case.each("patternProperties")
    other = NEVER if closed and not invites_others else _other_member(case, names, compile_all)

    least, most = case.counts("Properties")
    if most is not None and most < max(least, len(required)):
        return NEVER
    if other is NEVER and least > len(members):
        return NEVER
    if most == len(required):
        members, other = [member for member in members if member[1]], NEVER
    room = None if most is None else most - len(required)
    if least > max(len(required), 1):
        case.leave("minProperties")  # Counting would not do: a key may be written twice.
    if most is not None and len(members) + (0 if other is NEVER else room or 0) > most:
        case.leave("maxProperties")
    body = _members(case.name, members, other, 0 if members else max(least - 1, 0), room)
    return seq("{", body if required or least else optional(body), "}")


def _members(name: str, members: list[tuple[Node, bool]], other: Node, least_more: int, room: int | None) -> Node:
    """One or more members, with commas only between them."""
    if not members:
        return seq(other, repeat(seq(", ", other), least_more, None if room is None else room - 1))
    # Undeclared members may stand anywhere, unless they have to be counted: then they come last.
    anywhere, last = (other, EMPTY) if room is None else (NEVER, repeat(seq(", ", other), 0, room))
    before = rule(f"{name}-before", repeat(seq(anywhere, ", ")))
    after = rule(f"{name}-after", repeat(seq(", ", anywhere)))
    following = [repeat(seq(", ", member, after), int(needed), 1) for member, needed in members]
    anchor = next((index for index, (_, needed) in enumerate(members) if needed), None)
    if anchor is not None:
        leading = (optional(seq(member, ", ", before)) for member, _ in members[:anchor])
        return seq(before, *leading, members[anchor][0], after, *following[anchor + 1 :], last)

    # Any member may come first. Their tails are shared, so the grammar grows only in proportion.
    openings, tail = [], last
    for index in reversed(range(len(members))):
        openings.append(seq(members[index][0], after, tail))
        tail = rule(f"{name}-rest", seq(following[index], tail))
    return choice(seq(before, choice(*reversed(openings))), _members(name, [], other, 0, room))


def _schemas_for(case: Case, name: str) -> Iterator[Schema | bool]:
    for part in case.parts:
        schemas = [schema for source, schema in part.get("patternProperties", {}).items() if matches(source, name)]
        if name in part.get("properties", {}):
            schemas.append(part["properties"][name])
        yield from schemas or [part.get("additionalProperties", True)]


def _other_member(case: Case, declared: list[str], compile_all: Compile) -> Node:
    """A property that is not declared. Its key and value depend on which patterns the key matches."""
    patterns = list(dict.fromkeys(case.joined("patternProperties")))
    if len(patterns) <= _MAX_OVERLAPPING_PATTERNS:
        picks = product((False, True), repeat=len(patterns))
        groups = [[source for source, picked in zip(patterns, pick, strict=True) if picked] for pick in picks]
    else:
        groups = [[], *([source] for source in patterns)]

    options = []
    for matched in groups:
        schemas: list[Schema | bool] = []
        for part in case.parts:
            own = [schema for source, schema in part.get("patternProperties", {}).items() if source in matched]
            schemas += own or [part.get("additionalProperties", True)]
        if (value := compile_all(schemas, f"{case.name}-value")) is NEVER:
            continue
        unmatched = [source for source in patterns if source not in matched]
        key = {"type": "string", EXCEPT: declared, EXCEPT_PATTERN: unmatched}
        conditions = [key, *({"pattern": source} for source in matched), *case.each("propertyNames")]
        options.append(seq(compile_all(conditions, f"{case.name}-key"), ": ", value))
    return rule(f"{case.name}-other", choice(*options))
