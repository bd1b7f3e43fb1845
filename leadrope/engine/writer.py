"""Gets one output from the model: after its thinking, within the budget, whole, and valid."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

from leadrope.backends.backend import Backend, Ending, Expectation, Generation, Piece, Request
from leadrope.backends.sampling import Sampling
from leadrope.engine import confidence
from leadrope.engine.events import Event, Generated, Prompted, Text, Thought
from leadrope.engine.prompts.window import MAX_CHARACTERS_PER_TOKEN
from leadrope.engine.settings import Settings
from leadrope.engine.stepwise.syntax import THOUGHT
from leadrope.errors import BudgetError, OutputBudgetError, OutputError
from leadrope.formatters import Formatter, Prompt
from leadrope.formatters.fences import FENCE
from leadrope.formatters.formatter import Definition
from leadrope.formatters.free_text import until
from leadrope.formatters.markup import show
from leadrope.grammars import Grammar, from_choices
from leadrope.grammars.nodes import NEVER, seq
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Message, Passage, Usage
from leadrope.shapes import Invalid, JsonShape, Shape
from leadrope.shapes.shape import request_to_correct
from leadrope.system.deadline import Deadline

Prose = Literal["none", "start", "whole"]

NO_TASK = "\x01"  # No task begins so, so no word of one is taken for part of the preamble.
_RESERVED_TOKENS, _ASIDE_TOKENS = 512, 96
_DETOURS, _DETOURED_CLOSINGS, _MAX_DETOURED_ENDING = 60, 8, 100
# A greedy model tends to repeat its mistake even when it is told.
_RETRY_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Completion:
    value: Any
    text: str
    confidence: float | None
    """None if the backend gives no probabilities."""
    fields: dict[str, float]
    """The confidence in each part of a JSON value, by path: `name`, `authors.0.name`."""
    ending: Ending
    usage: Usage = field(default_factory=Usage)

    @property
    def cut_short(self) -> bool:
        """Whether a limit stopped the model. The value is valid all the same, having been closed for it."""
        return self.ending != "complete"


class Mistake(Exception):
    """An output that failed a check."""

    def __init__(self, problem: str, text: str) -> None:
        super().__init__(problem)
        self.text = text


class Writer:
    """The model's voice for one run or completion, and the account of what that has cost."""

    def __init__(self, backend: Backend, formatter: Formatter, settings: Settings, deadline: Deadline) -> None:
        self.backend = backend
        self.formatter = formatter
        self.settings = settings
        self.deadline = deadline
        self.may_keep = True
        self._spent = Usage()
        self._preamble: Prompt = ()
        self._started = time.monotonic()
        self._thinking_tokens = min(settings.thinking_tokens, backend.window // 8) if formatter.thinking else 0

    @property
    def usage(self) -> Usage:
        return replace(self._spent, seconds=time.monotonic() - self._started)

    @property
    def prompt_budget(self) -> int:
        """The tokens that a prompt may have, leaving room to think and reply."""
        window = self.backend.window
        return window - min(self.settings.max_tokens, _RESERVED_TOKENS, window // 4) - self._thinking_tokens

    @property
    def prose_marker(self) -> Prompt:
        return self.formatter.markers.split(self.formatter.family.calls.prose_marker)

    def size(self, messages: Sequence[Message], tools: Sequence[Definition] = ()) -> int:
        return self.backend.count(self.formatter.render(messages, tools))

    def count(self, text: str) -> int:
        return self.backend.count((text,), continuation=True)

    def check_length(self, characters: int) -> None:
        """Refuses at once what is far too long, since counting its tokens would take minutes."""
        if characters > self.backend.window * MAX_CHARACTERS_PER_TOKEN:
            raise BudgetError(
                f"The prompt has {characters:,} characters, and the window holds {self.backend.window:,} tokens. "
                "Shorten it, or give it as a document."
            )

    def keep(self, messages: Sequence[Message], tools: Sequence[Definition] = (), *, is_ours: bool = False) -> None:
        """Let the backend keep on disk what the next prompts share with these, which have `NO_TASK` for the task.

        Unless the text `is_ours`, that is done only if the run `may_keep` its instructions and tools.
        """
        if self.may_keep or is_ours:
            self._preamble = self.formatter.render(messages, tools)

    def begin(self, messages: Sequence[Message], tools: Sequence[Definition] = ()) -> Generator[Event, None, Prompt]:
        """The prompt up to where the reply starts, which for a thinking model is after its thoughts."""
        self.check_length(sum(len(message.content) for message in messages))
        prompt = self.formatter.render(messages, tools)
        if (thinking := self.formatter.thinking) is None:
            return prompt
        markers, thought = self.formatter.markers, ""
        if budget := min(self._thinking_tokens, (self.backend.window - self.backend.count(prompt)) // 2):
            request = self._request(prompt, Grammar(until(thinking.end, markers)), budget)
            generation = yield from self._generate(request, lambda text: text.removesuffix(thinking.end), Thought)
            thought = generation.text.removesuffix(thinking.end)
        return (*prompt, thought or "\n", *markers.split(thinking.end + thinking.after))

    def reply(
        self,
        prompt: Prompt,
        grammar: Grammar,
        *,
        prose: Prose,
        tools: Mapping[str, Schema] | None = None,
        least_sure: float = 0,
    ) -> Generator[Event, None, Generation]:
        """A step's calls or prose. Of prose, only the `start` may be wanted: enough to show that no call is coming.

        So is a first token that is less likely than `least_sure`.
        """
        family, request = self.formatter.family, self._request(prompt, grammar)
        request = replace(request, expects=replace(request.expects, tools=tools))

        def declines(text: str, pieces: Sequence[Piece]) -> bool:
            return confidence.of_text(pieces[:1]) < least_sure or bool(family.calls.settled_prose(text).strip())

        def stops(text: str, _: Sequence[Piece]) -> bool:  # Stop strings are for prose, not for arguments.
            return any(stop in family.calls.settled_prose(text) for stop in self.settings.stop)

        if prose != "whole":
            return (yield from self._generate(replace(request, enough=declines if prose == "start" else None)))
        request = replace(request, enough=stops)
        return (yield from self._generate(request, lambda text: self.before_stop(family.calls.settled_prose(text))))

    def program(
        self, prompt: Prompt, grammar: Grammar, *, whole_prose: bool, attempt: int, max_tokens: int
    ) -> Generator[Event, None, Generation]:
        """A fenced block, or prose. Unless the whole of that is wanted, it ends as soon as it shows to be prose."""

        def prose(text: str) -> str:
            return "" if text.startswith(FENCE[0]) else text

        request = self._request(prompt, grammar, min(max_tokens, self.settings.max_tokens), attempt=attempt)
        if whole_prose:
            return (yield from self._generate(request, prose))
        return (yield from self._generate(replace(request, enough=lambda text, _: bool(prose(text)))))

    def step(
        self, prompt: Prompt, grammar: Grammar, is_enough: Callable[[str], bool]
    ) -> Generator[Event, None, Generation]:
        """A step in our own form. Its thought is shown as it is written."""

        def thought(text: str) -> str:
            return text.partition("\n")[0] if text.startswith(THOUGHT) else ""

        request = replace(self._request(prompt, grammar), enough=lambda text, _: is_enough(text))
        return (yield from self._generate(request, thought, Thought))

    def judge(self, messages: Sequence[Message], grammar: Grammar) -> Generator[Event, None, str]:
        """A short verdict, greedy and with no thinking. Empty if the model cannot give one."""
        generation = yield from self._verdict(messages, grammar)
        return generation.text if generation else ""

    def odds(
        self, messages: Sequence[Message], yes: str = "Yes", no: str = "No"
    ) -> Generator[Event, None, float | None]:
        """Of a `yes`: from 0 to 1, or either where the backend gives no probabilities. None if it cannot say."""
        if not (generation := (yield from self._verdict(messages, from_choices([yes, no])))):
            return None
        lead = confidence.lead_of(generation.pieces[0]) if generation.pieces else 1.0
        return lead if generation.text == yes else 1 - lead

    def _verdict(self, messages: Sequence[Message], grammar: Grammar) -> Generator[Event, None, Generation | None]:
        prompt, thinking = self.formatter.render(messages), self.formatter.thinking
        prompt += ("\n", *self.formatter.markers.split(thinking.end + thinking.after)) if thinking else ()
        if self.backend.count(prompt) + _ASIDE_TOKENS >= self.backend.window:
            return None
        request = Request(
            prompt + self.prose_marker, _ASIDE_TOKENS, grammar, deadline=self.deadline, preamble=self._preamble
        )
        try:
            generation = yield from self._generate(request)
        except OutputError:  # Only without a grammar.
            return None
        return generation if generation.ending == "complete" else None

    def as_message(self, text: str, generation: Generation) -> Completion:
        sureness = confidence.of_text(generation.pieces) if self.backend.constrains else None
        return Completion(text, text, sureness, {}, generation.ending)

    def aside(self, prompt: Prompt, grammar: Grammar) -> Generator[Event, None, str]:
        """A few words that are not for the user."""
        request = self._request(prompt, grammar, min(_ASIDE_TOKENS, self.backend.window // 16))
        try:
            return (yield from self._generate(request, lambda text: text, Thought)).text
        except OutputError:  # Only without a grammar. The step can do without these words.
            return ""

    def before_stop(self, prose: str) -> str:
        return min([prose, *(prose.partition(stop)[0] for stop in self.settings.stop)], key=len)

    def check_room(self, grammar: Grammar, allowed: int) -> None:
        if (least := self.count(grammar.shortest())) > allowed:
            raise OutputBudgetError(
                f"The shortest valid output takes {least} tokens, and {allowed} are allowed. "
                f"Raise `{'max_tokens' if allowed == self.settings.max_tokens else 'n_ctx'}`."
            )

    def write(
        self,
        prompt: Prompt,
        shape: Shape,
        sources: Sequence[Passage],
        *,
        lead: str = "",
        attempt: int = 0,
        max_tokens: int | None = None,
        stop: Sequence[str] = (),
    ) -> Generator[Event, None, Completion]:
        """A value of the shape, continuing a prompt from `begin`. The model writes `lead` first."""
        grammar = shape.grammar(sources)
        if grammar is not None and grammar.root is NEVER:
            raise OutputError("The output needs a quote, and there is no text to quote from.")
        if lead and grammar is not None:
            grammar = Grammar(seq(lead, grammar.root))
        request = self._request(
            prompt, grammar, max_tokens and min(max_tokens, self.settings.max_tokens), attempt=attempt
        )
        if isinstance(shape, JsonShape):
            request = replace(request, expects=replace(request.expects, schema=shape.schema))
        if grammar is None:
            request = replace(request, stop=(*self.settings.stop, *stop))
        else:
            self.check_room(grammar, request.max_tokens)
        generation = yield from self._generate(request, lambda text: text.removeprefix(lead), Text)
        return self._finish(generation, request, shape, sources)

    def write_checked(
        self,
        messages: Sequence[Message],
        shape: Shape,
        sources: Sequence[Passage],
        mistake: Mistake | None = None,
        max_tokens: int | None = None,
    ) -> Generator[Event, None, Completion]:
        """A value from a tool-free prompt. When a check fails, the model is told and tries again."""
        *earlier, last = messages
        is_told = any(message.role == "system" and shape.instruction in message.content for message in earlier)
        asked = [*earlier, replace(last, content=f"{last.content}\n\n{'' if is_told else shape.instruction}".strip())]
        retries = self.settings.retries
        for attempt in range(bool(mistake), retries + 1):
            prompt = yield from self.begin(self._correction(asked, mistake) if mistake else asked)
            try:
                return (
                    yield from self.write(
                        prompt + self.prose_marker, shape, sources, attempt=attempt, max_tokens=max_tokens
                    )
                )
            except Mistake as error:
                mistake = error
            if self.deadline.passed:
                raise OutputError(f"`max_seconds` passed before the model gave a valid output: {mistake}")
        raise OutputError(f"The model's output was still invalid after {retries} retries: {mistake}")

    def _correction(self, asked: list[Message], mistake: Mistake) -> list[Message]:
        note = request_to_correct(str(mistake)[:300])
        told = [*asked, Message("assistant", mistake.text), Message("user", note)]
        return told if self.size(told) <= self.prompt_budget else asked

    def _finish(self, generation: Generation, request: Request, shape: Shape, sources: Sequence[Passage]) -> Completion:
        problems = []
        for kept, ending in self._endings(generation, request):
            text = kept + ending
            try:
                value = shape.parse(text, sources)
            except Invalid as error:
                problems.append(str(error))
                continue
            if not self.backend.constrains:
                return Completion(value, text.strip(), None, {}, generation.ending, self.usage)
            if isinstance(shape, JsonShape):
                fields = confidence.of_fields(text, generation.pieces, len(kept))
            else:
                fields = {"": 0.0 if ending else confidence.of_text(generation.pieces)}
            return Completion(value, text.strip(), fields.pop(""), fields, generation.ending, self.usage)
        raise Mistake(problems[0], generation.text)

    def _endings(self, generation: Generation, request: Request) -> Iterator[tuple[str, str]]:
        """What to keep of the output and what to add to it, so that it is whole and within its budget; best first."""
        grammar = request.grammar
        if generation.ending == "complete" or grammar is None:
            yield generation.text, ""
            return

        def fits(closing: tuple[str, str]) -> bool:
            return self.count("".join(closing)) <= request.max_tokens

        closings = []
        for closing in filter(fits, grammar.closings(generation.text)):
            closings.append(closing)
            yield closing
        for kept, ending in [*closings[:_DETOURED_CLOSINGS], closings[-1]]:
            if 0 < len(ending) <= _MAX_DETOURED_ENDING:
                yield from filter(fits, ((kept, other) for other in islice(grammar.detours(kept), _DETOURS)))

    def _request(
        self, prompt: Prompt, grammar: Grammar | None, max_tokens: int | None = None, *, attempt: int = 0
    ) -> Request:
        size = self.backend.count(prompt)
        if size >= self.backend.window:
            raise BudgetError(
                f"The prompt takes {size:,} tokens, and the window holds {self.backend.window:,}. "
                "Shorten it, or raise `n_ctx`."
            )
        allowed = min(max_tokens or self.settings.max_tokens, self.backend.window - size)
        sampling = _bolder(self.settings.sampling, attempt) if attempt else self.settings.sampling
        form = Expectation(retries=self.settings.retries)
        return Request(
            prompt, allowed, grammar, sampling, deadline=self.deadline, preamble=self._preamble, expects=form
        )

    def _generate(
        self,
        request: Request,
        visible: Callable[[str], str] = lambda _: "",
        event: type[Text | Thought] = Text,
    ) -> Generator[Event, None, Generation]:
        yield Prompted(show(request.prompt), request.grammar)
        stream, text, shown = self.backend.stream(request), "", 0
        try:
            while True:
                text += next(stream)
                if fresh := visible(text)[shown:]:
                    shown += len(fresh)
                    yield event(fresh)
        except StopIteration as stop:
            generation: Generation = stop.value
        finally:
            stream.close()
        self._spent += generation.usage
        yield Generated(generation.text, generation.usage)
        return generation


def _bolder(sampling: Sampling, attempt: int) -> Sampling:
    seed = (sampling.seed or 0) + attempt if sampling.seed is not None or not sampling.temperature else None
    return replace(sampling, temperature=max(sampling.temperature, _RETRY_TEMPERATURE), seed=seed)
