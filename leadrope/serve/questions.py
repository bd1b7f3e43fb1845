"""What the page may ask of the agent."""

from collections.abc import Generator
from copy import copy
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, StringConstraints

from leadrope.engine.agent import Agent
from leadrope.engine.calls.runner import Approve
from leadrope.engine.chat import Chat
from leadrope.engine.events import Event
from leadrope.errors import UsageError
from leadrope.system.deadline import Deadline
from leadrope.tool import Tool
from leadrope.tools.documents import Documents
from leadrope.tools.each_file import stream_table

T = TypeVar("T")


class Question(BaseModel):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
    kind: Literal["answer", "each", "report"] = "answer"
    files: list[str] = []
    """If there are any, nothing else is searched."""


def toolkit_of(tool: Tool) -> Any:
    return getattr(tool.function, "__self__", None)


def toolkit_among(agent: Agent, kind: type[T]) -> T | None:
    return next((toolkit for toolkit in map(toolkit_of, agent.tools) if isinstance(toolkit, kind)), None)


def answer(question: Question, chat: Chat, approve: Approve | None, within: Deadline) -> Generator[Event, None, None]:
    """As the chat's next turn. `approve` is asked about the calls that the agent itself does not allow."""
    agent, text = copy(chat.agent), question.text
    if approve:
        allows = chat.agent.approve
        agent.approve = lambda call: bool(allows and allows(call)) or approve(call)
    if question.files or question.kind == "each":
        if (documents := toolkit_among(agent, Documents)) is None:
            raise UsageError("There are no files to ask about. Serve some with `--docs`.")
        documents = documents.only(question.files) if question.files else documents
        agent = agent.with_tools(
            documents, without=[one.name for one in agent.tools if one.is_source or one.holds_data]
        )
        if question.kind == "each":
            return chat.record(text, stream_table(agent, documents, text, within))
    if question.kind == "report":
        return chat.record(text, agent.stream_report(text, within=within))
    return chat.record(text, agent.stream(text, after=chat.history, within=within))
