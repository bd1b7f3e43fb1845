"""Programs in Markdown fences, and a conversation retold with them in place of calls."""

from collections.abc import Mapping, Sequence
from functools import cache

from leadrope.formatters.tool_free import without_tools
from leadrope.grammars.automata import restrict
from leadrope.grammars.nodes import ANY_CHAR, ANY_TEXT, Node, lexeme, repeat, seq
from leadrope.messages import Message

FENCE = "```"
_END = f"\n{FENCE}"


def fenced(language: str, program: str) -> str:
    return f"{FENCE}{language}\n{program}{_END}"


def unfenced(language: str, text: str) -> str:
    return text.removeprefix(f"{FENCE}{language}\n").removesuffix(_END).strip("\n")


def grammar_of(language: str, program: Node | None) -> Node:
    """One lexeme, so that nothing has to be guessed about where the program ends."""
    return lexeme(language, seq(f"{FENCE}{language}\n", _until_the_end() if program is None else seq(program, _END)))


@cache
def prose() -> Node:
    return lexeme("prose", restrict([repeat(ANY_CHAR, 1)], [seq("`", ANY_TEXT)]))


@cache
def _until_the_end() -> Node:
    return restrict([seq(ANY_CHAR, ANY_TEXT, _END)], [seq(ANY_TEXT, _END, repeat(ANY_CHAR, 1))])


def with_programs(messages: Sequence[Message], languages: Mapping[str, str], sources: frozenset[str]) -> list[Message]:
    """The calls of the tools in `languages` become fences, and their results the user's turns."""
    told: list[Message] = []
    after_program = False
    for message in messages:
        if message.calls and (after_program := all(call.name in languages for call in message.calls)):
            programs = (fenced(languages[c.name], str(next(iter(c.arguments.values()), ""))) for c in message.calls)
            told.append(Message("assistant", message.content + "\n".join(programs)))
        elif message.role == "tool" and after_program:
            failed = message.content.startswith("Error")
            told.append(Message("user", f"{message.content}\nCorrect it." if failed else f"Output:\n{message.content}"))
        else:
            told.append(message)
    return without_tools(told, sources, str)
