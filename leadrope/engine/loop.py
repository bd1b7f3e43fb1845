"""The agent loop: fit the transcript, build this step's grammar, generate, run the calls, append."""

import json
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from leadrope.engine import confidence, doubts, fitting
from leadrope.engine.backend import Generation
from leadrope.engine.events import Called, Dropped, Event, Returned, Run, StopReason
from leadrope.engine.toolbox import Offer, Toolbox, as_read, failure
from leadrope.engine.writer import Completion, Mistake, Prose, Writer
from leadrope.errors import OutputError
from leadrope.formatters import Prompt
from leadrope.formatters.calls import MAX_CALLS
from leadrope.formatters.formatter import Definition
from leadrope.formatters.tool_free import without_tools
from leadrope.grammars import Grammar
from leadrope.messages import WRITE_MESSAGE, Context, Message, Step, ToolCall
from leadrope.shapes import PROSE, JsonShape, Shape
from leadrope.shapes.quote import quotes_in

# The share of the room beside the preamble that one step's results may take.
_RESULTS_SHARE = 0.6
_MAX_CUT_OFFS = 2
_CUT_OFF = "the call was too long for the token limit, so it was not run. Write a shorter one."


@dataclass(frozen=True)
class Calls:
    """The model wants tools. `calls` are those that do not go round; `cut_off` names one that it did not finish."""

    prose: str
    calls: list[ToolCall]
    cut_off: str | None


@dataclass(frozen=True)
class Answer:
    """The model is done with tools. `completion` is its message, if it has already written a valid one."""

    completion: Completion | None = None
    mistake: Mistake | None = None


class Loop:
    """The state of one run."""

    def __init__(
        self,
        writer: Writer,
        toolbox: Toolbox,
        preamble: Sequence[Message],
        task: str,
        shape: Shape,
        after: Run | None,
    ) -> None:
        self._writer = writer
        self._toolbox = toolbox
        self._preamble = preamble
        self._shape = shape
        self._earlier = after.context if after else Context(())
        self._task = task
        self._messages = [*(after.messages if after else ()), Message("user", task)]
        self._steps: list[Step] = []
        self._dropped = self._cut_offs = 0
        if shape.outline is not None:  # Before any tool has had its effect.
            writer.check_room(shape.outline, writer.settings.max_tokens)

        self._family = writer.formatter.family
        self._answers_in_prose = self._family.reads_results and shape is PROSE
        self._answers_by_call = self._family.reads_results and isinstance(shape, JsonShape)
        self._definitions = [tool.definition for tool in toolbox.tools.values()]
        if self._answers_by_call and isinstance(shape, JsonShape):
            self._definitions.append(_message_definition(shape))

    def run(self, max_steps: int) -> Generator[Event, None, Run]:
        going_round = False
        for _ in range(max_steps - 1):  # The last step is the message to the user.
            offer = self._toolbox.offer(self._context, must_finish=going_round)
            decision = yield from self._decide(offer)
            if isinstance(decision, Answer):
                return (yield from self._answer(decision, "answered"))
            if self._writer.deadline.passed:
                return self._end(None, "max_seconds")
            going_round = not decision.calls and (decision.cut_off is None or self._cut_offs >= _MAX_CUT_OFFS)
            if not going_round:
                yield from self._act(decision, offer)
        finished = going_round or not self._toolbox.tools
        return (yield from self._answer(Answer(), "answered" if finished else "max_steps"))

    def propose(self) -> Generator[Event, None, list[ToolCall]]:
        """The first step of `run`, up to where its calls would run."""
        decision = yield from self._decide(self._toolbox.offer(self._context, must_finish=False))
        return [] if isinstance(decision, Answer) else decision.calls

    def _decide(self, offer: Offer) -> Generator[Event, None, Calls | Answer]:
        # A family that cannot read results cannot improve its search either, so it is not shown them twice.
        searched = {step.tool for step in self._toolbox.searches(offer.context) if step.passages}
        if not offer.grammars or (not self._family.reads_results and offer.grammars.keys() <= searched):
            return Answer()
        writer, syntax, markers = self._writer, self._family.calls, self._writer.formatter.markers
        yield from self._fit(lambda messages: writer.size([*self._preamble, *messages], self._definitions))
        prompt = yield from writer.begin([*self._preamble, *self._messages], self._definitions)
        by_call = offer.may_answer and self._answers_by_call
        in_prose = offer.may_answer and not by_call
        grammar = Grammar(syntax.grammar(offer.grammars, markers, prose=in_prose, message=by_call))
        wanted: Prose = "none" if not in_prose else "whole" if self._answers_in_prose else "start"
        generation = yield from writer.reply(prompt, grammar, prose=wanted)

        reply = syntax.parse(generation.text)
        if reply.unfinished == WRITE_MESSAGE:
            return (yield from self._finish_message_call(prompt + markers.split(syntax.message_head), offer))
        cut_off = generation.ending != "complete" and (reply.began_calls or not in_prose)
        if reply.calls and self._family.misjudges_calls and not cut_off:
            if wanted == "start" and doubts.is_needless(generation.text, generation.pieces):
                return Answer()
            reply = replace(reply, calls=(yield from self._with_missed_calls(prompt, reply.calls, generation, offer)))
        if reply.calls or cut_off:
            return Calls(
                reply.prose, self._toolbox.fresh(reply.calls, self._steps), reply.unfinished if cut_off else None
            )
        if wanted == "whole" and (text := writer.before_stop(reply.prose).strip()):
            return Answer(Completion(text, text, confidence.of_text(generation.pieces), {}, generation.ending))
        return Answer()

    def _with_missed_calls(
        self, prompt: Prompt, calls: tuple[ToolCall, ...], generation: Generation, offer: Offer
    ) -> Generator[Event, None, tuple[ToolCall, ...]]:
        """If the model nearly wrote another call, have it do so, and keep that if it is new and no guess."""
        syntax, markers = self._family.calls, self._writer.formatter.markers
        separator = syntax.separator or ""
        rest = replace(syntax, marker=" ", opening="")  # The separator's space belongs to the next token.
        while separator and len(calls) < MAX_CALLS:
            if not doubts.nearly_went_on(generation.pieces, syntax.closing, separator):
                break
            written = syntax.write([replace(call, arguments=markers.guard(call.arguments)) for call in calls])
            longer = prompt + markers.split(written.removesuffix(syntax.closing) + separator.rstrip())
            if self._writer.backend.count(longer) > self._writer.prompt_budget:
                break
            grammar = Grammar(rest.grammar(offer.grammars, markers, prose=False, message=False))
            generation = yield from self._writer.reply(longer, grammar, prose="none")
            more = rest.parse(generation.text).calls
            if generation.ending != "complete" or more[0] in calls:
                break
            if doubts.has_guess(syntax.opening + generation.text[1:], generation.pieces):
                break
            calls += more
        return calls[:MAX_CALLS]

    def _finish_message_call(self, prompt: Prompt, offer: Offer) -> Generator[Event, None, Answer]:
        if self._toolbox.found_nothing(self._context):
            return Answer()
        try:
            return Answer((yield from self._writer.write(prompt, self._shape, offer.quotable, lead=" ")))
        except Mistake as mistake:
            return Answer(mistake=mistake)

    def _act(self, decision: Calls, offer: Offer) -> Generator[Event, None, None]:
        yield Called(tuple(decision.calls))
        steps = []
        for step in self._toolbox.run(decision.calls, offer, self._writer.deadline):
            steps.append(step)
            yield Returned(step)
        if decision.cut_off is not None:
            self._cut_offs += 1
            steps.append(failure(ToolCall(decision.cut_off or "unnamed", {}), _CUT_OFF))
            yield Returned(steps[-1])

        writer = self._writer
        fixed = writer.size([*self._preamble, Message("user", self._task)], self._definitions)
        share = max(int((writer.prompt_budget - fixed) * _RESULTS_SHARE) // len(steps), 32)
        shown = [fitting.trim(step.result, share, writer.count) for step in steps]
        self._steps += map(as_read, steps, shown)
        self._messages.append(Message("assistant", decision.prose, tuple(step.call for step in steps)))
        self._messages += [Message("tool", result) for result in shown]

    def _answer(self, answer: Answer, reason: StopReason) -> Generator[Event, None, Run]:
        writer, completion = self._writer, answer.completion
        if completion is None and writer.deadline.passed:
            return self._end(None, "max_seconds")
        if self._toolbox.found_nothing(self._context):
            return self._end(None, self._why_nothing_was_found() if reason == "answered" else reason)
        if completion is None:
            extra = writer.count(self._shape.instruction) + 2
            yield from self._fit(lambda messages: writer.size(self._tool_free(messages)) + extra)
            told, quotable = self._tool_free(self._messages), self._toolbox.quotable(self._context)
            try:
                completion = yield from writer.write_checked(told, self._shape, quotable, answer.mistake)
            except OutputError:
                return self._end(None, "max_seconds" if writer.deadline.passed else "retries")
        return self._end(completion, reason if completion.ending == "complete" else completion.ending)

    def _why_nothing_was_found(self) -> StopReason:
        if any(not step.failed for step in self._toolbox.searches(self._context)):
            return "not_found"
        return "max_tokens" if self._cut_offs else "source_failed"

    def _end(self, completion: Completion | None, reason: StopReason) -> Run:
        value, text = (completion.value, completion.text) if completion else (None, "")
        message: Any = json.loads(text) if completion and isinstance(self._shape, JsonShape) else text or None
        return Run(
            answer=value,
            stop_reason=reason,
            confidence=completion.confidence if completion else None,
            citations=tuple(quotes_in(value)),
            steps=(*self._steps, Step(WRITE_MESSAGE, {"message": message}, "", value=value)),
            usage=self._writer.usage,
            dropped=self._dropped,
            messages=(*self._messages, Message("assistant", text or "I have no answer.")),
            context=self._context,
        )

    def _fit(self, size: fitting.Size) -> Generator[Event, None, None]:
        self._messages, dropped = fitting.fit(self._messages, size, self._writer.prompt_budget)
        if dropped:
            self._dropped += dropped
            yield Dropped(dropped)

    def _tool_free(self, messages: Sequence[Message]) -> list[Message]:
        return without_tools([*self._preamble, *messages], self._toolbox.sources)

    @property
    def _context(self) -> Context:
        return Context((*self._earlier.tasks, self._task), (*self._earlier.steps, *self._steps), tuple(self._steps))


def _message_definition(shape: JsonShape) -> Definition:
    schema = dict(shape.schema)
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    parameters = {"type": "object", "properties": {"message": schema}, "required": ["message"], **definitions}
    function = {
        "name": WRITE_MESSAGE,
        "description": "Give the user your final answer.",
        "parameters": parameters,
    }
    return {"type": "function", "function": function}
