"""Seeded random schemas, patterns and values, and random texts of a grammar."""

from leadrope.grammars import charsets
from leadrope.grammars.endings import Endings
from leadrope.grammars.walker import Walker, expected

ALPHABET = 'ab01 "\\\né😀'
NAMES = ["a", "b", "ab", 'q"', "é"]
NUMBERS = [-100, -7.5, -1, -0.25, 0, 0.001, 0.5, 1, 2, 3, 9.99, 10, 64, 255, 1000.5]


def text_of(grammar, random, length=60):
    """Walk at random for a while, then take the shortest way out."""
    walker = Walker(grammar.root)
    state, text = walker.start, ""
    while len(text) < length and (options := sorted(set(expected(state)))):
        if None in state and random.random() < 0.2:
            break
        ranges = random.choice(options)
        plain = [character for character in ALPHABET if charsets.contains(ranges, ord(character))]
        character = (
            random.choice(plain) if plain and random.random() < 0.5 else chr(random.randint(*random.choice(ranges)))
        )
        state, text = walker.step(state, character), text + character
    return text + Endings(grammar.root).finish(state)


def near(text, random):
    """The text with one small change."""
    at = random.randint(0, len(text))
    return text[:at] + random.choice(["", *'ab019-.e",:{}[] \\']) + text[at + random.randint(0, 1) :]


def word(random):
    return "".join(random.choices(ALPHABET, k=random.randint(0, 4)))


def pattern(random, depth=2):
    def atom():
        if depth and random.random() < 0.3:
            return f"({'|'.join(pattern(random, depth - 1) for _ in range(random.randint(1, 3)))})"
        return random.choice(
            ["a", "b", "0", '"', r"\\", r"\n", "é", ".", r"\d", r"\w", r"\S", "[ab]", "[^a]", "[0-9a]"]
        )

    quantifiers = ["", "", "", "?", "*", "+", "{2}", "{0,2}", "{1,}", "*?"]
    return "".join(atom() + random.choice(quantifiers) for _ in range(random.randint(0, 3)))


def anchored_pattern(random):
    return random.choice(["", "^"]) + pattern(random, 1) + random.choice(["", "$"])


def value(random, depth=2):
    """Objects have their keys in the order in which `schema` declares them."""
    kind = random.randrange(6 if depth else 4)
    if kind < 4:
        return [random.choice([None, True, False]), word(random), random.choice(NUMBERS), random.randint(-3, 12)][kind]
    if kind == 4:
        return [value(random, depth - 1) for _ in range(random.randint(0, 3))]
    return {name: value(random, depth - 1) for name in NAMES if random.random() < 0.4}


def schema(random, depth=2, logic=True):
    def some(**keywords):
        return {keyword: make() for keyword, make in keywords.items() if random.random() < 0.35}

    def inner():
        return schema(random, depth - 1, logic)

    def count(most):
        return lambda: random.randint(0, most)

    def number():
        return random.choice(NUMBERS)

    kinds = ["string", "integer", "number", "enum", "simple"] + ["array", "object", "object"] * (depth > 0)
    match random.choice(kinds + ["anyOf", "oneOf", "allOf", "not", "if"] * (depth > 0 and logic)):
        case "string":
            return {"type": "string"} | some(
                minLength=count(2), maxLength=count(5), pattern=lambda: anchored_pattern(random)
            )
        case "integer" | "number" as kind:
            bounds = some(minimum=number, maximum=number, exclusiveMinimum=number, exclusiveMaximum=number)
            return (
                {"type": kind}
                | bounds
                | ({"multipleOf": random.choice([2, 3, 5, 0.5])} if random.random() < 0.15 else {})
            )
        case "enum":
            return {"enum": [value(random, 1) for _ in range(3)]}
        case "simple":
            return {"type": random.sample(["boolean", "null", "string", "integer"], 2)}
        case "array":
            return {"type": "array", "items": inner()} | some(
                minItems=count(2), maxItems=count(3), prefixItems=lambda: [inner()]
            )
        case "object":
            names = NAMES[: random.randint(0, 4)]
            declared = {
                "properties": {n: inner() for n in names},
                "required": [n for n in names if random.random() < 0.5],
            }
            others = some(additionalProperties=lambda: random.choice([False, inner()]))
            if logic:
                others |= some(
                    patternProperties=lambda: {"^a": inner()}, minProperties=count(2), maxProperties=count(3)
                )
            return {"type": "object"} | declared | others
        case "not":
            return {"not": inner()}
        case "if":
            return {"if": inner(), "then": inner(), "else": inner()}
        case keyword:
            return {keyword: [inner(), inner()]}
