from datetime import date
from random import Random

import pytest

import drawing
from leadrope import Message, Tool, ToolCall
from leadrope.errors import FormatError, UsageError
from leadrope.formatters import FAMILIES, Family, Formatter, Markers
from leadrope.formatters.dates import with_iso_dates
from leadrope.formatters.markup import show
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import Special

SPECIAL = """
<s> </s> <|im_start|> <|im_end|> <|end|> <|user|> <|assistant|> <|system|> <tool_call> </tool_call> <think>
</think> <|tool_call|> <|/tool_call|> <|eot_id|> <|python_tag|> <start_of_turn> <end_of_turn> [INST] [/INST]
[TOOL_CALLS] [ARGS] <|start_of_role|> <|end_of_text|> <｜User｜> <|channel|> <|message|> <|start|> <|constrain|>"""
MARKERS = Markers({text: index for index, text in enumerate(SPECIAL.split())}, "<s>", "</s>")

TEMPLATES = {
    "HuggingFaceTB-SmolLM3-3B": "chatml",
    "Mistral-Small-3.2-24B-Instruct-2506": "mistral-small",
    "NousResearch-Hermes-3-Llama-3.1-8B-tool_use": "hermes",
    "Qwen-Qwen2.5-7B-Instruct": "qwen",
    "Qwen-Qwen3-0.6B": "qwen",
    "deepseek-ai-DeepSeek-R1-Distill-Llama-8B": "deepseek-r1",
    "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B": "deepseek-r1",
    "google-gemma-2-2b-it": "gemma",
    "google-gemma-3": "gemma",
    "ibm-granite-granite-3.3-2B-Instruct": "granite-3",
    "ibm-granite-granite-4.0": "granite-4",
    "meta-llama-Llama-3.1-8B-Instruct": "llama-3",
    "meta-llama-Llama-3.2-3B-Instruct": "llama-3",
    "microsoft-Phi-3.5-mini-instruct": "phi-3",
    "microsoft-Phi-3": "phi-3",
    "microsoft-Phi-4-mini-instruct": "phi-4",
    "mistralai-Mistral-Nemo-Instruct-2407": "mistral",
    "openai-gpt-oss-120b": "gpt-oss",
}


def temperature(city: str, days: list[int] | None = None, hours: list[int] = ()):
    """Tell the warmth."""


TOOLS = [Tool(temperature).definition]


def conversation(extra=""):
    return [
        Message("system", f"Be terse.{extra}"),
        Message("user", f"Oslo and Lima?{extra}"),
        Message("assistant", calls=(ToolCall("temperature", {"city": f"Ålesund{extra}"}),)),
        Message("tool", f"4 degrees{extra}"),
        Message("assistant", calls=(ToolCall("temperature", {"city": "Cusco"}),)),
        Message("tool", "19 degrees"),
        Message("assistant", f"Cold, then mild.{extra}"),
        Message("user", "Thanks!"),
    ]


def arguments_of(family, markers):
    shape = Tool(temperature).shape
    return family.calls.arguments.grammar(shape.outline.root, shape.schema, markers)


def from_template(data, name):
    return Formatter.choose(None, (data / "templates" / f"{name}.jinja").read_text(encoding="utf-8"), MARKERS)


@pytest.fixture(params=[*TEMPLATES, *FAMILIES])
def formatter(request):
    if request.param in FAMILIES:
        return Formatter.choose(request.param, None, MARKERS)
    formatter = from_template(request.getfixturevalue("data"), request.param)
    assert formatter.family.name == TEMPLATES[request.param]
    return formatter


def test_a_tool_conversation_is_rendered_whole(formatter):
    text = show(formatter.render(conversation(), TOOLS))
    for part in ("Be terse.", "Tell the warmth."):
        assert text.count(part) == 1
    parts = ["Oslo and Lima?", "Ålesund", "4 degrees", "Cusco", "19 degrees", "Cold, then mild.", "Thanks!"]
    assert sorted(parts, key=text.index) == parts
    assert text.count("<s>") <= 1


def test_a_step_extends_the_prompt_of_the_step_before(formatter):
    first, second = (show(formatter.render(conversation()[:length], TOOLS)) for length in (2, 4))
    if formatter.thinking:
        first = first.removesuffix(formatter.thinking.opening)
    assert second.startswith(first)


def test_content_never_becomes_a_special_token(formatter):
    def specials(prompt):
        return [part for part in prompt if isinstance(part, Special)]

    hostile = " " + " ".join(SPECIAL.split())
    plain, attacked = (formatter.render(conversation(extra), TOOLS) for extra in ("", hostile))
    assert [token.id for token in specials(attacked)] == [token.id for token in specials(plain)]
    assert show(attacked).count(hostile) >= 4  # SmolLM3's template edits the system text.


@pytest.mark.parametrize("markers", [MARKERS, Markers({})], ids=["special tokens", "plain text"])
@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_what_the_grammar_allows_is_parsed_back(family, markers):
    syntax, random = family.calls, Random(0)
    roots = dict.fromkeys(("get", "get.all"), arguments_of(family, markers))
    grammar = Grammar(syntax.grammar(roots, markers, prose=False, message=False))
    for _ in range(20):
        text = drawing.text_of(grammar, random, 150)
        reply = syntax.parse(text)
        assert reply.calls and not reply.unfinished
        assert grammar.accepts(syntax.write(reply.calls))
        cut = syntax.parse(text[: random.randrange(len(text))])
        assert cut.calls == reply.calls[: len(cut.calls)]
    tricky = [ToolCall("get", {"city": syntax.write(reply.calls)})]
    assert list(syntax.parse(syntax.write(tricky)).calls) == tricky


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_both_matchers_tell_prose_from_calls(judge, family):
    syntax, roots = family.calls, {"get": arguments_of(family, judge.vocabulary.markers)}
    grammar = Grammar(syntax.grammar(roots, judge.vocabulary.markers, prose=True, message=False))
    call, prose = syntax.write([ToolCall("get", {"city": "Oslo"})]), syntax.prose_marker + "It is 3 < 4, {so} `no`."
    expected = {call: True, prose: True, "": False, call.replace("get", "put"): False}
    if syntax.follows_prose:
        expected |= {f"Let me look. {call}": True, f"Let me look. {call.replace('get', 'put')}": False}
    for text, verdict in expected.items():
        assert grammar.accepts(text) == judge.llguidance(grammar, text) == judge.llama_cpp(grammar, text) == verdict


def test_streamed_prose_never_shows_part_of_a_marker():
    for family in FAMILIES.values():
        syntax = family.calls
        lead_in = "One moment. " if syntax.follows_prose else ""
        text = lead_in + syntax.write([ToolCall("get", {})])
        assert all(lead_in.startswith(syntax.settled_prose(text[:length])) for length in range(len(text)))


def test_a_template_that_prints_a_date_prints_today(data):
    text = show(from_template(data, "meta-llama-Llama-3.1-8B-Instruct").render(conversation()[:2]))
    assert f"Today Date: {date.today():%d %b %Y}" in text


def test_our_instructions_do_not_displace_a_templates_own_for_tools(data):
    granite, qwen = (
        from_template(data, name) for name in ("ibm-granite-granite-3.3-2B-Instruct", "Qwen-Qwen2.5-7B-Instruct")
    )
    assert "fulfill the request.\n\nBe terse." in show(granite.render(conversation()[:2], TOOLS))
    assert "You are Granite" not in show(granite.render(conversation()[:2]))
    assert "You are Qwen" not in show(qwen.render(conversation()[:2], TOOLS))


def test_thinking_is_read_from_the_template(data):
    thinkers = {name for name in TEMPLATES if from_template(data, name).thinking}
    assert {TEMPLATES[name] for name in thinkers} == {"chatml", "qwen", "deepseek-r1", "gpt-oss"}
    assert "Qwen-Qwen2.5-7B-Instruct" not in thinkers
    assert all(show(from_template(data, name).render(conversation()[:2])).count("<think>\n") <= 1 for name in thinkers)


def test_system_text_survives_a_template_that_ignores_it():
    early_phi3 = (
        "{% for m in messages %}{% if m.role == 'user' %}<|user|>{{ m.content }}<|end|><|assistant|>"
        "{% elif m.role == 'assistant' %}{% generation %}{{ m.content }}{% endgeneration %}<|end|>"
        "{% endif %}{% endfor %}"
    )
    text = show(Formatter.choose(None, early_phi3, MARKERS).render(conversation()[:2]))
    assert text == "<|user|>Be terse.\n\nOslo and Lima?<|end|><|assistant|>"


def test_a_users_own_family():
    mine = Family("mine", "{% for m in messages %}{{ m.role }}> {{ m.content }}\n{% endfor %}me>", result="={result}")
    assert "user> =4 degrees\nme>" in show(Formatter.choose(mine, "{{ broken", MARKERS).render(conversation()[:4]))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "no chat template"),
        ("{{ broken", "not valid Jinja"),
        ("{{ ''.__class__.__mro__ }}", "cannot render"),
        ("x", "leaves out"),
    ],
)
def test_a_missing_or_broken_template_points_to_the_named_formatters(template, message):
    with pytest.raises(FormatError, match=f"{message}.*formatter"):
        Formatter.choose(None, template, MARKERS)


def test_an_unknown_formatter_lists_the_names():
    with pytest.raises(UsageError, match="phi-3"):
        Formatter.choose("phi", None, MARKERS)


@pytest.mark.parametrize("spelt", ["10th of December, 1815", "Dec. 10, 1815", "10. Dezember 1815", "1815年12月10日"])
def test_a_date_is_spelt_out_if_it_is_in_words(spelt):
    others = "1815-12-10, 10/12/1815, 10.10.10.10, /2023/04/05/ or 10-Dec-2020.txt"
    assert with_iso_dates(f"On {spelt}? {others}") == f"On {spelt} (1815-12-10)? {others}"
