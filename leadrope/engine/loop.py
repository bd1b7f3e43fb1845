"""The agent loop: offer what is legal now, let the model decide, run its calls, and check its answer."""

import json
from collections.abc import Generator
from typing import Any

from leadrope.engine import checking
from leadrope.engine.answering import write_message
from leadrope.engine.calling import Runner
from leadrope.engine.checking import Finding, PartlySupported
from leadrope.engine.deciding import Decider
from leadrope.engine.decisions import Answer, Calls
from leadrope.engine.events import Called, Event, Returned
from leadrope.engine.quoting import answer_by_quoting
from leadrope.engine.results import failure
from leadrope.engine.run import Claim, Run, StopReason
from leadrope.engine.strategies import Strategy
from leadrope.engine.toolbox import Offer
from leadrope.engine.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.errors import OutputError
from leadrope.messages import WRITE_MESSAGE, Message, Step, ToolCall, passages_of
from leadrope.shapes import PROSE, JsonShape, Shape

_MAX_CUT_OFFS = 2
_CUT_OFF = "the call was too long for the token limit, so it was not run. Write a shorter one."


class Loop:
    """One run."""

    def __init__(
        self, writer: Writer, runner: Runner, strategy: Strategy, transcript: Transcript, shape: Shape
    ) -> None:
        self._writer = writer
        self._runner = runner
        self._toolbox = runner.toolbox
        self._decider = Decider(writer, runner.toolbox, strategy, shape, transcript.context)
        self._transcript = transcript
        self._shape = shape
        self._cut_offs = 0
        if shape.outline is not None:  # Before any tool has had its effect.
            writer.check_room(shape.outline, writer.settings.max_tokens)

    def run(self, max_steps: int) -> Generator[Event, None, Run]:
        going_round = unsupported = False
        for _ in range(max_steps - 1):  # The last step is the message to the user.
            offer = self._toolbox.offer(self._transcript.context, must_finish=going_round, must_search=unsupported)
            try:
                decision = yield from self._decider.decide(self._transcript, offer)
            except OutputError:
                return self._end(None, "retries")
            if isinstance(decision, Answer):
                run = yield from self._answer(decision, "answered")
                if run.stop_reason != "not_found" or unsupported or not self._toolbox.untried(run.context):
                    return run
                unsupported = True  # Another source may have what this one lacked.
                continue
            if self._writer.deadline.passed:
                return self._end(None, "max_seconds")
            going_round = not decision.calls and (decision.cut_off is None or self._cut_offs >= _MAX_CUT_OFFS)
            unsupported = False
            if not going_round:
                yield from self._act(decision, offer)
                if finding := self._final_result():
                    return self._end(finding, "answered")
        finished = going_round or not self._toolbox.tools
        return (yield from self._answer(Answer(), "answered" if finished else "max_steps"))

    def propose(self) -> Generator[Event, None, list[ToolCall]]:
        """The first step of `run`, up to where its calls would run."""
        decision = yield from self._decider.decide(self._transcript, self._toolbox.offer(self._transcript.context))
        return [] if isinstance(decision, Answer) else list(decision.calls)

    def _act(self, decision: Calls, offer: Offer) -> Generator[Event, None, None]:
        yield Called(tuple(decision.calls))
        steps = []
        for step in self._runner.run(decision.calls, offer):
            steps.append(step)
            yield Returned(step)
        if decision.cut_off is not None:
            self._cut_offs += 1
            steps.append(failure(ToolCall(decision.cut_off or "unnamed", {}), _CUT_OFF))
            yield Returned(steps[-1])
        self._transcript.add(decision.prose, steps, self._decider.definitions)

    def _final_result(self) -> Finding | None:
        """What reaches the user unchanged: a final tool's result, or a program's that a weak model could only spoil."""
        steps = [step for step in self._transcript.context.steps_of_task if not step.failed]
        finals = [s for s in steps if self._toolbox.tools[s.tool].final or (s.outcome and s.outcome.is_final)]
        values, texts = [s.value for s in finals], [s.value if isinstance(s.value, str) else s.result for s in finals]
        if not (finals or self._writer.formatter.family.reads_results or self._toolbox.sources):
            values = texts = [step.result for step in steps if step.outcome and step.outcome.is_answer][-1:]
        if not values or self._shape is not PROSE:
            return None
        return Finding(values[0] if len(values) == 1 else values, "\n\n".join(texts), None, tuple(map(Claim, texts)))

    def _answer(self, answer: Answer, reason: StopReason) -> Generator[Event, None, Run]:
        writer, context, completion = self._writer, self._transcript.context, answer.completion
        if completion is None and writer.deadline.passed:
            return self._end(None, "max_seconds")
        if self._toolbox.found_nothing(context):
            return self._end(None, self._why_nothing_was_found() if reason == "answered" else reason)
        if failed := self._last_failure():
            text = f"I could not work that out. {failed.result}"
            return self._end(Finding(text, text, None, (Claim(text),)) if self._shape is PROSE else None, "retries")
        if completion is None:
            try:
                completion = yield from write_message(
                    writer, self._transcript, self._toolbox, self._shape, answer.mistake
                )
            except OutputError:
                return self._end(None, "max_seconds" if writer.deadline.passed else "retries")
        finding = yield from checking.check(completion, self._shape, context, self._toolbox.sources, writer)
        if isinstance(finding, PartlySupported):
            read = passages_of(self._toolbox.searches(context) or context.steps)
            finding = yield from answer_by_quoting(writer, self._transcript, read, at_length=finding.sentences > 1)
            if finding:
                return self._end(finding, reason)
        if completion.ending != "complete":
            return self._end(finding, completion.ending)
        return self._end(finding, "not_found" if finding is None and reason == "answered" else reason)

    def _last_failure(self) -> Step | None:
        """The error that leaves a weak model with no result, which it would then make up."""
        context = self._transcript.context
        tries = self._decider.scripter.tries(context)[-1:] or context.steps_of_task
        is_weak = not self._writer.formatter.family.reads_results
        return tries[-1] if is_weak and tries and all(step.failed for step in tries) else None

    def _why_nothing_was_found(self) -> StopReason:
        if any(not step.failed for step in self._toolbox.searches(self._transcript.context)):
            return "not_found"
        return "max_tokens" if self._cut_offs else "source_failed"

    def _end(self, finding: Finding | None, reason: StopReason) -> Run:
        context = self._transcript.context
        value, text = (finding.value, finding.text) if finding else (None, "")
        message: Any = json.loads(text) if finding and isinstance(self._shape, JsonShape) else text or None
        return Run(
            answer=value,
            stop_reason=reason,
            confidence=finding.confidence if finding else None,
            claims=finding.claims if finding else (),
            closest=() if finding else checking.closest(self._toolbox.searches(context)),
            steps=(*context.steps_of_task, Step(WRITE_MESSAGE, {"message": message}, "", value=value)),
            usage=self._writer.usage,
            dropped=self._transcript.dropped,
            messages=(*self._transcript.messages, Message("assistant", text or "I have no answer.")),
            context=context,
        )
