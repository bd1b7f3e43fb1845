"""The research page, in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from browsing import assert_accessible
from leadrope import Agent, Tool, ToolCall
from leadrope.sources import database
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents, Memory, Tables, Web
from servers import eventually, serving

HOSTILE = "<img src=x onerror=alert(1)>"
WHEN, BUILT = "When was the lighthouse built?", "It was built in 1871."


@pytest.fixture
def documents(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "north.md").write_text(
        f"# Coast\n\nBoats {HOSTILE} are near.\n\n## Lights\n\nThe lighthouse was built in 1871.\n\n"
        "## Fees\n\n| Boat | Fee |\n| --- | --- |\n| Dinghy | 4 |\n"
    )
    (folder / "south.txt").write_text("The lighthouse was built in 1902.")
    (folder / "broken.pdf").write_text("%PDF-1.4 and no more")
    (folder / "song.mp3").write_text("")
    return Documents(folder, rerank=False)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def held_after_its_words(model):
    """The model's next reply does not end until the event is set or its run is stopped."""
    reply, release = model.backend.stream, threading.Event()

    def stream(request):
        generation = yield from reply(request)
        eventually(lambda: release.is_set() or request.deadline.passed)
        return generation

    model.backend.stream = stream
    return release


def test_a_citation_opens_under_its_heading_by_keyboard_behind_a_path_and_a_key(page, documents):
    with serving(Agent(ScriptedModel(BUILT), [documents]), under="/tools/rope", api_key="secret") as url:
        page.goto(url)
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Enter")
        expect(button(page, "Files")).to_be_visible()
        ask(page, WHEN)
        expect(page.locator(".answer")).to_contain_text(BUILT)
        expect(page.locator("summary")).to_contain_text("search_documents")
        page.locator(".cite").first.press("Enter")
        expect(page.locator("h3:text('Lights') + p mark")).to_have_text("The lighthouse was built in 1871.")
        expect(page.locator("aside td").first).to_have_text("Dinghy")
        expect(page.locator("aside")).to_contain_text(HOSTILE)
        assert_accessible(page)
        page.keyboard.press("Escape")
        expect(page.locator(".cite").first).to_be_focused()
        assert not page.locator("img").count() and page.locator("nav").is_hidden()


def test_a_run_is_begun_once_survives_a_reload_and_its_draft_is_marked(page, documents):
    model = ScriptedModel("By Zebedee Quill, in 1066.")
    release = held_after_its_words(model)
    with serving(Agent(model, [documents])) as url:
        page.goto(url)
        page.get_by_label("Question").fill(WHEN)
        button(page, "Ask").dblclick(delay=60)
        expect(page.locator("#draft")).to_contain_text("Draft, not yet checkedBy Zebedee")
        page.reload()
        expect(page.locator("#draft")).to_contain_text("By Zebedee")
        release.set()
        expect(page.locator(".answer")).to_contain_text("Not found.")
        assert "Zebedee" not in page.locator("main").inner_text() and len(model.prompts) == 1


def test_escape_stops_a_run_and_a_failure_gives_the_question_back(page):
    model = ScriptedModel("Once upon", window=256)
    held_after_its_words(model)
    with serving(Agent(model)) as url:
        page.goto(url)
        ask(page, "Tell a story")
        expect(page.locator("#draft")).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.locator(".answer")).to_contain_text("Once upon")
        assert model.backend.requests[0].deadline.passed
        ask(page, "word " * 400)
        expect(page.locator("#problem")).to_contain_text("window")
        expect(page.get_by_label("Question")).to_have_value(("word " * 400).strip())


def test_conversations_last_and_are_searched_exported_and_deleted(page, tmp_path):
    memory = Memory(tmp_path / "chats", rerank=False)
    with serving(Agent(ScriptedModel("Noted.", "Hello.")), conversations=memory.folder) as url:
        page.goto(url)
        for number, message in enumerate(["My boat is called Marigold.", "Good day"], 1):
            button(page, "New").click()
            expect(page.locator("#welcome")).to_be_visible()
            ask(page, message)
            expect(page.locator(".answer")).to_be_visible()
            expect(page.locator("nav a")).to_have_count(number)

    with serving(Agent(ScriptedModel("Marigold."), [memory]), conversations=memory.folder) as url:
        page.goto(url)
        ask(page, "What is my boat called?")
        page.get_by_role("button", name="Your message of").first.click()
        expect(page.locator("mark")).to_have_text("My boat is called Marigold.")
        expect(page.locator("nav")).to_contain_text(f"Saved in {memory.folder}")
        page.get_by_label("Search conversations").fill("NOTED marigold")
        expect(page.locator("nav a")).to_have_count(1)
        page.locator("nav a").click()
        expect(page.locator(".answer")).to_have_text("Noted.")
        assert_accessible(page)
        with page.expect_download() as download:
            button(page, "Export as Markdown").click()
        assert download.value.path().read_text() == "# My boat is called Marigold.\n\nNoted.\n"
        page.once("dialog", lambda dialog: dialog.accept())
        button(page, "Delete").click()
        expect(page.locator("nav")).to_contain_text("None has those words.")
    assert len(list(memory.folder.iterdir())) == 2
    assert not any(b"Marigold" in path.read_bytes() for path in database.folder().iterdir())


def test_the_library_limits_a_question_and_each_file_gets_a_row(page, documents):
    model = ScriptedModel("It was built in 1902.", BUILT, "It was built in 1902.")
    with serving(Agent(model, [documents])) as url:
        page.goto(url)
        button(page, "Files").click()
        for words in "2 files indexed", "broken.pdf cannot be read", "1 .mp3":
            expect(page.locator("#library")).to_contain_text(words)
        page.get_by_label("south.txt").check()
        assert_accessible(page)
        button(page, "Done").click()
        ask(page, WHEN)
        expect(page.locator(".answer")).to_contain_text("1902")
        assert "1871" not in model.prompts[0]

        button(page, "Use all files").click()
        page.get_by_label("Kind of answer").select_option("each")
        ask(page, WHEN)
        expect(page.locator(".answer td:last-child")).to_contain_text([BUILT, "1902", "cannot be read"])
        page.locator("td .cite").first.click()
        expect(page.locator("mark")).to_contain_text("1871")
        with page.expect_download() as download:
            button(page, "Export as Markdown").click()
        assert f"north.md | {BUILT} [1] |\n| " in download.value.path().read_text()


def test_a_report_over_the_web(page, duckduckgo, site):
    duckduckgo.append((f"{site.url}/light", "The lighthouse"))
    site.routes["/light"] = "<article><h1>Light</h1><p>The lighthouse was built in 1871. Ann keeps it.</p></article>"
    search = ToolCall("search_web", {"query": "lighthouse"})
    plan = f"## Age\n- {WHEN}\n\n## Staff\n- Who keeps the lighthouse?\n"
    model = ScriptedModel(search, plan, search, BUILT, search, "Ann keeps it.")
    with serving(Agent(model, [Web(allow_hosts=["127.0.0.1"], rerank=False)])) as url:
        page.goto(url)
        page.get_by_label("Kind of answer").select_option("report")
        ask(page, "The lighthouse")
        expect(page.locator(".answer h3")).to_have_text(["Age", "Staff"])
        page.locator(".cite").first.click()
        expect(page.locator("#source")).to_have_text(f"{site.url}/light")
        expect(page.locator("aside")).to_contain_text("Ann keeps it.")


def test_a_tables_answer_is_a_table_and_a_chart(page, tmp_path):
    (tmp_path / "sales.csv").write_text("town,amount\nOslo,3\nBergen,1\nOslo,5\n")
    query = "```sql\nSELECT town, SUM(amount) AS total FROM sales GROUP BY town ORDER BY total DESC\n```"
    model = ScriptedModel(query, query, formatter="smollm2")
    with serving(Agent(model, [Tables(tmp_path / "sales.csv")], files=tmp_path / "files")) as url:
        page.goto(url)
        ask(page, "What is the total amount for each town?")
        expect(page.locator("tbody tr")).to_have_text(["Oslo8", "Bergen1"])
        assert [bar.evaluate("bar => bar.style.width") for bar in page.locator(".amount").all()] == ["100%", "12.5%"]
        ask(page, "Draw a bar chart of the total amount for each town")
        expect(page.locator(".answer img")).to_be_visible()
        assert not {"|", "/"} & set("".join(page.locator(".answer").all_inner_texts()))
        assert_accessible(page)


@pytest.mark.parametrize(("may_approve", "paid_to"), [(True, ["Ann"]), (False, [])])
def test_an_action_runs_only_if_it_is_approved(page, may_approve, paid_to):
    paid = []

    def pay(name: str) -> None:
        paid.append(name)

    model = ScriptedModel([ToolCall("pay", {"name": name}) for name in ("Ann", "Bo")], "Done.")
    with serving(Agent(model, [Tool(pay, needs_approval=True)]), may_approve=may_approve) as url:
        page.goto(url)
        ask(page, "Pay Ann and Bo")
        for name, choice in [("Ann", "Allow"), ("Bo", "Refuse")] * may_approve:
            expect(page.locator("#approval")).to_contain_text(name)
            button(page, choice).dblclick(delay=200)
        expect(page.locator(".answer")).to_be_visible()
    assert paid == paid_to
