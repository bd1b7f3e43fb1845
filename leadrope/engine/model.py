"""A loaded model, and single generations from it."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any, Self, TypeVar, Unpack, overload

from leadrope.backends.backend import Backend, drain
from leadrope.engine.conduct.wishes import Effects
from leadrope.engine.events import Event, Text
from leadrope.engine.policy import policy_for
from leadrope.engine.settings import Options, Settings
from leadrope.engine.writer import Completion, Writer
from leadrope.errors import OutputError, UsageError
from leadrope.formatters import Family, Formatter
from leadrope.messages import Message, Passage
from leadrope.shapes import JsonShape, shape_of
from leadrope.system.deadline import Deadline

_Value = TypeVar("_Value")

PromptLike = str | Sequence[Message]
Sources = str | Mapping[str, str] | Sequence[Passage] | None


class Model:
    """A backend, with its formatter and policy. `leadrope.load` makes one; any number of threads may share it."""

    def __init__(self, backend: Backend, formatter: str | Family | None = None) -> None:
        self.backend = backend
        self.formatter = Formatter.choose(formatter, backend.template, backend.markers)
        self.policy = policy_for(self.formatter.family.name)
        self.effects: Effects = {}

    @overload
    def generate(self, prompt: PromptLike, *, system: str = ..., **options: Unpack[Options]) -> str: ...
    @overload
    def generate(
        self,
        prompt: PromptLike,
        *,
        output: type[_Value],
        system: str = ...,
        sources: Sources = ...,
        **options: Unpack[Options],
    ) -> _Value: ...
    @overload
    def generate(
        self,
        prompt: PromptLike,
        *,
        output: Any,
        system: str = ...,
        sources: Sources = ...,
        **options: Unpack[Options],
    ) -> Any: ...
    def generate(self, prompt: PromptLike, **arguments: Any) -> Any:
        """The value that `complete` gives. Raises `OutputError` if it was cut short."""
        completion = self.complete(prompt, **arguments)
        if completion.cut_short:
            raise OutputError(
                f"The output was cut short by `{completion.ending}` after {completion.usage.output_tokens} tokens. "
                "Raise that limit (or `n_ctx`, if the window is full), or use `complete` to keep what there is."
            )
        return completion.value

    def complete(
        self,
        prompt: PromptLike,
        *,
        output: Any = str,
        system: str = "",
        sources: Sources = None,
        **options: Unpack[Options],
    ) -> Completion:
        """Answer a prompt, with the confidence in the answer and what it cost.

        Args:
            prompt: The user's message, or a whole conversation.
            output: A Python type, a JSON Schema, a compiled regex, a list of choices or a `Grammar`.
            system: Instructions for the model.
            sources: Text to put before the prompt, which each `Quote` is taken from: one string, or several
                by name. Without it, quotes come from the prompt.
        """
        return drain(self._events(prompt, output, system, sources, options))

    def stream(self, prompt: PromptLike, *, system: str = "", **options: Unpack[Options]) -> Iterator[str]:
        """The text of an answer as it is written. Leaving the loop stops the model."""
        return (event.text for event in self._events(prompt, str, system, None, options) if isinstance(event, Text))

    def writer(self, settings: Settings, deadline: Deadline | None = None) -> Writer:
        return Writer(self.backend, self.formatter, settings, deadline or Deadline(settings.max_seconds))

    def close(self) -> None:
        """Free the model's memory. Requests in progress end with an error."""
        self.backend.close()

    def __repr__(self) -> str:
        return f"<Model {': '.join(filter(None, (self.backend.name, self.backend.placement)))}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.close()

    def _events(
        self, prompt: PromptLike, output: Any, system: str, sources: Sources, options: Options
    ) -> Generator[Event, None, Completion]:
        messages = [Message("user", prompt)] if isinstance(prompt, str) else list(prompt or ())
        if not messages or not all(isinstance(m, Message) for m in messages) or messages[-1].role != "user":
            raise UsageError("A prompt is a string, or a list of `Message` that ends with one from the user.")
        if sources is None:
            passages = [Passage("prompt", message.content) for message in messages if message.role == "user"]
        else:
            passages = _passages(sources)
            texts = [*(passage.text for passage in passages), messages[-1].content]
            messages[-1] = Message("user", "\n\n".join(texts))
        shape = shape_of(output)
        if system and isinstance(shape, JsonShape):  # Instructions are the same for many prompts, and so is a schema.
            system = f"{system}\n\n{shape.instruction}"
        if system:
            messages.insert(0, Message("system", system))
        return self.writer(Settings.of(options)).write_checked(messages, shape, passages)


def _passages(sources: str | Mapping[str, str] | Sequence[Passage | str]) -> list[Passage]:
    if isinstance(sources, str):
        return [Passage("text", sources)]
    if isinstance(sources, Mapping):
        return [Passage(name, text) for name, text in sources.items()]
    return [item if isinstance(item, Passage) else Passage(str(n), item) for n, item in enumerate(sources)]
