import datetime
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import smolagents
from langchain_core import tools as langchain
from PIL import Image

from leadrope import Agent, File, Tool, ToolCall
from leadrope.adapters.python_file import load_tools
from leadrope.errors import DefinitionError, SourceError, UsageError
from leadrope.testing import ScriptedModel
from leadrope.tools import MCP, gradio, gradio_tool, to_smolagents

SECRET = "hunter2"
SERVER = '''
import os, sys
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from mcp.types import ToolAnnotations

server = MCPServer("test", log_level="ERROR")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look(title: str) -> list:
    """Look."""
    return [f"{title} {os.getenv('SECRET')}", Image(data=b"picture", format="png")]

@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def fail() -> str:
    raise ValueError("no")

@server.tool()
def unmarked() -> None: ...

@server.tool(annotations=ToolAnnotations(title="Titled"))
def titled() -> None: ...

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def count() -> list[int]:
    return [1]

@server.tool(annotations=ToolAnnotations(read_only_hint=False))
def write() -> None: ...

@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def wipe() -> str:
    return "wiped"

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
'''
TOOLKITS = """
import smolagents
from langchain_core.tools import BaseToolkit, Tool

class Letters(BaseToolkit):
    def get_tools(self):
        return [Tool("shout", str.upper, "Shout.")]

letters = Letters()
collection = smolagents.ToolCollection([smolagents.FinalAnswerTool()])
"""


def steps(tools, *calls, task="Go", **options):
    calls = [ToolCall(name, arguments) for name, arguments in calls]
    return Agent(ScriptedModel(*calls, "Done."), tools, **options).run(task).steps[:-1]


def weekday(day: datetime.date, short: bool = False) -> str:
    """Name a date's weekday."""
    return day.strftime("%a" if short else "%A")


def leaky() -> str:
    return SECRET


def test_an_object_with_state():
    class Basket:
        def __init__(self):
            self.items = []

        def add(self, item: str) -> None:
            self.items.append(item)

        def count(self) -> int:
            return len(self.items)

        def _hidden(self): ...

    assert steps([Basket()], ("add", {"item": "rope"}), ("count", {}))[1].value == 1


def test_a_toolbox_changes_between_runs():
    agent = Agent(ScriptedModel(), [weekday, leaky])
    changed = agent.with_tools(Tool(leaky, name="weekday"), Tool(leaky, name="new"), without="leaky")
    assert [(tool.name, tool.function) for tool in changed.tools] == [("weekday", leaky), ("new", leaky)]
    assert agent.tools[0].function is weekday
    with pytest.raises(UsageError, match="no tool `nope`"):
        agent.with_tools(without="nope")


def test_a_final_result_reaches_the_user_unchanged():
    value = {"rows": ["x" * 50_000]}
    run = Agent(ScriptedModel(ToolCall("dump", {})), [Tool(lambda: value, name="dump", final=True)]).run("Go")
    assert run.answer is value and run.stop_reason == "answered"


def test_an_agent_is_a_tool():
    helper = Agent(ScriptedModel(ToolCall("weekday", {"day": "2024-02-29"}), "A Thursday."), [weekday])
    assert (
        steps([helper.as_tool("helper", "Knows dates.")], ("helper", {"task": "Leap day?"}))[0].result == "A Thursday."
    )


def test_images_and_files_are_saved_and_named_briefly(tmp_path):
    tool = Tool(lambda: {"a": Image.new("RGB", (300, 300)), "b": [File(b"x" * 10**5, "/../evil")]}, name="make")
    [step] = steps([tool], ("make", {}), files=tmp_path)
    assert [(path.parent, path.suffix) for path in step.files] == [(tmp_path, ".png"), (tmp_path, ".bin")]
    assert Image.open(step.files[0]).size == (300, 300) and len(step.result) < 400


def test_langchain():
    @langchain.tool
    async def double(n: int) -> int:
        """Double it."""
        return 2 * n

    old = langchain.Tool("shout", str.upper, "Shout.", return_direct=True)
    made = steps([double, old], ("double", {"n": 2}), ("shout", {"query": "hi"}))
    assert [step.value for step in made] == [4, "HI"]


def test_a_file_offers_other_libraries_toolkits_and_joins_the_path_once(tmp_path):
    (file := tmp_path / "kits.py").write_text(TOOLKITS)
    assert [tool.name for tool in load_tools(file)] == ["shout", "final_answer"]
    assert load_tools(file) and sys.path.count(str(tmp_path.resolve())) == 1


def test_smolagents_with_an_image_in_and_out(tmp_path):
    class Shrink(smolagents.Tool):
        name, description, output_type = "shrink", "Halve an image.", "image"
        inputs = {"image": {"type": "image", "description": "The image."}}  # noqa: RUF012

        def forward(self, image):
            return smolagents.AgentImage(image.reduce(2))

    named, other = tmp_path / "a.png", tmp_path / "a.pn"
    Image.new("RGB", (8, 8)).save(named)
    other.write_bytes(named.read_bytes())
    calls = (("shrink", {"image": str(path)}) for path in (named, other))
    good, bad = steps([Shrink()], *calls, task=f"Shrink {named}.", files=tmp_path)
    assert Image.open(good.files[0]).size == (4, 4) and "not a file that the user named" in bad.result


def test_a_nullable_input_of_smolagents_may_be_left_out():
    class Echo(smolagents.Tool):
        name, description, output_type = "echo", "Echo.", "string"
        inputs = {"text": {"type": "string", "description": "Any.", "nullable": True}}  # noqa: RUF012

        def forward(self, text: str | None):
            return repr(text)

    assert steps([Echo()], ("echo", {}))[0].value == "None"


def test_our_tool_goes_to_the_hub_and_comes_back(tmp_path, monkeypatch):
    exported = to_smolagents(weekday)
    assert exported(day="2024-02-29") == "Thursday"
    exported.save(tmp_path)
    assert (tmp_path / "requirements.txt").read_text().split() == ["pydantic", "smolagents"]
    monkeypatch.setattr(smolagents.tools, "hf_hub_download", lambda *_, **__: tmp_path / "tool.py")
    with pytest.raises(ValueError, match="trust_remote_code"):
        smolagents.load_tool("owner/weekday")
    loaded = smolagents.load_tool("owner/weekday", trust_remote_code=True)
    assert steps([loaded], ("weekday", {"day": "2024-02-29", "short": True}))[0].value == "Thu"


def test_an_export_drops_no_limit_and_publishes_no_secret(tmp_path):
    with pytest.raises(DefinitionError, match="uses `SECRET`"):
        to_smolagents(leaky).save(tmp_path)
    with pytest.raises(DefinitionError, match="limits"):
        to_smolagents(Tool(weekday, needs_approval=True))


@pytest.fixture(params=["stdio", "http"])
def mcp_server(request, monkeypatch):
    if request.param == "stdio":
        monkeypatch.setenv("SECRET", SECRET)
        yield [sys.executable, "-c", SERVER]
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    with subprocess.Popen([sys.executable, "-c", SERVER, str(address[1])]) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(address):
                break
            time.sleep(0.05)
        yield f"http://127.0.0.1:{address[1]}/mcp"
        process.kill()


def test_mcp(mcp_server, tmp_path):
    if isinstance(mcp_server, str):
        with pytest.raises(DefinitionError, match="no tool `nope`"):
            MCP(mcp_server, only="nope")
    with MCP(mcp_server) as server:
        look, fail, wipe = steps([server], ("look", {"title": "Hi"}), ("fail", {}), ("wipe", {}), files=tmp_path)
        count, *others = steps([server], ("count", {}), ("write", {}), ("unmarked", {}), ("titled", {}))
    assert count.value == [1] and all("approval" in step.result for step in others)
    assert look.value[0] == "Hi None" and look.files[0].read_bytes() == b"picture"
    assert fail.failed and "approval" not in fail.result and "approval" in wipe.result


@pytest.mark.parametrize("command", ["no-such-program --key hunter2", [sys.executable, "-c", "pass"], ""])
def test_an_mcp_server_that_does_not_start(command):
    with pytest.raises(SourceError, match="Cannot use the MCP server") as raised:
        MCP(command, seconds=5)
    assert SECRET not in str(raised.value)


def test_gradio(painter, tmp_path):
    calls = [("paint", {"prompt": "abc"}), ("paint", {"prompt": "abc", "base": __file__})]
    painted, refused = steps([gradio_tool(painter)], *calls, files=tmp_path)
    assert Image.open(painted.files[0]).size == (4, 1) and "not a file that the user named" in refused.result
    again = ("paint", {"base": str(painted.files[0])})
    [step] = steps([gradio_tool(painter, prompt="a")], again, task=f"Redo {painted.files[0]}", files=tmp_path)
    assert Image.open(step.files[0]).size == (2, 2)


def test_gradios_files_are_found_at_any_depth():
    from gradio import MultimodalTextbox

    given = MultimodalTextbox().api_info()
    schema = gradio._inlined(given, given["$defs"])
    assert gradio._with_files({"text": "a", "files": ["b"]}, schema, str.upper) == {"text": "a", "files": ["B"]}


def test_the_adapters_are_imported_lazily():
    heavy = "{'mcp', 'gradio_client', 'smolagents', 'langchain_core', 'duckdb', 'pandas', 'pydantic_monty', 'PIL'}"
    code = f"import sys, leadrope.tools; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
