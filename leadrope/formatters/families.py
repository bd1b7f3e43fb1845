"""What each model family was trained on. A family is data; `Formatter` does the work."""

from dataclasses import dataclass, replace
from typing import Literal

from leadrope.formatters.arguments import TaggedArguments
from leadrope.formatters.calls import CallSyntax
from leadrope.formatters.derivation import call_syntax_of
from leadrope.formatters.template import ChatTemplate
from leadrope.messages import ToolCall


@dataclass(frozen=True)
class Thinking:
    opening: str = "<think>\n"
    end: str = "</think>"
    after: str = "\n\n"


_TAGGED_CALLS = CallSyntax(
    "<tool_call>", before_name='\n{"name": "', after_arguments="}\n</tool_call>", separator="\n<tool_call>"
)
_LISTED_CALLS = CallSyntax("<|tool_call|>", opening="[", closing="]")


@dataclass(frozen=True)
class Family:
    """A way of talking to a model. The defaults suit one that was never trained on tools."""

    name: str
    template: str
    """A Jinja chat template, used when the family is named rather than detected."""
    calls: CallSyntax = _TAGGED_CALLS
    tool_prompt: str = (
        "You can call these tools:\n<tools>\n{lines}\n</tools>\n\n"
        "To call a tool, write this, once for each call:\n{example}\n"
        "You will then get its result. When you need no tool, answer the user directly."
    )
    """For templates that do not list tools. `{lines}` or `{array}` is their JSON, and `{functions}` the array without
    OpenAI's wrappers; `{example}` is a call. The `{instructions}` follow, unless they have a place here."""
    tools_field: bool = False
    """Whether the template takes the tools as a field of the system message."""
    result: str = "<tool_response>\n{result}\n</tool_response>"
    """A result as part of a user turn, for templates that have no turn for results."""
    result_role: str | None = None
    """The role of a result's own turn, used if the template renders it."""
    history: Literal["text", "structured"] = "text"
    """Whether earlier calls reach the template as the model wrote them, or as `tool_calls`."""
    thinking: Thinking | None = None
    """Set if the model always thinks. Otherwise that is read from the template."""


def _turns(turn: str, prompt: str, start: str = "") -> str:
    """A template that writes `turn` for each message, with ROLE and CONTENT filled in."""
    turn = turn.replace("ROLE", "{{ m.role }}").replace("CONTENT", "{{ m.content }}")
    return f"{start}{{% for m in messages %}}{turn}{{% endfor %}}{prompt}{{{{ '' }}}}"


_BOS = "{{ bos_token }}"
_CHATML = _turns("<|im_start|>ROLE\nCONTENT<|im_end|>\n", "<|im_start|>assistant\n")

GENERIC = Family("generic", _turns("### ROLE\nCONTENT{{ eos_token }}\n\n", "### assistant\n"))
CHATML = Family("chatml", _CHATML)
MESSAGES = Family(
    "messages",
    _CHATML,
    calls=CallSyntax('{"tool_calls": [', closing="]}", may_be_empty=True, follows_prose=False),
    tool_prompt=(
        "You can call these tools:\n{lines}\n\nTo call them, reply with nothing but JSON in this form:\n{example}\n"
        'You will then get the results. When you need no tool, answer directly, or reply {"tool_calls": []}.'
    ),
)
"""For a backend that is sent messages: the template only carries them there."""
QWEN = Family("qwen", _CHATML)
HERMES = Family("hermes", _CHATML, result_role="tool")
PHI_3 = Family("phi-3", _turns("<|ROLE|>\nCONTENT<|end|>\n", "<|assistant|>\n"))
PHI_4 = Family(
    "phi-4",
    _turns("<|ROLE|>CONTENT{% if m.tools %}<|tool|>{{ m.tools }}<|/tool|>{% endif %}<|end|>", "<|assistant|>"),
    calls=replace(_LISTED_CALLS, closing="]<|/tool_call|>"),
    tools_field=True,
    result_role="tool_response",
)
SMOLLM2 = Family(
    "smollm2",
    _CHATML,
    calls=CallSyntax("<tool_call>", opening="[", closing="]</tool_call>", may_be_empty=True, follows_prose=False),
    # The prompt that the model was trained on, from Hugging Face's model card (Apache-2.0). The card has the tools in
    # the middle; here they come late, so that other tools find the rest in the cache.
    tool_prompt=(
        "You are an expert in composing functions. You are given a question and a set of possible functions. \n"
        "Based on the question, you will need to make one or more function/tool calls to achieve the purpose. \n"
        "If none of the functions can be used, point it out and refuse to answer. \n"
        "If the given question lacks the parameters required by the function, also point it out.\n\n"
        "The output MUST strictly adhere to the following format, and NO other text MUST be included.\n"
        "The example format is as follows. Please make sure the parameter type is correct. "
        "If no function call is needed, please make the tool calls an empty list '[]'.\n"
        "<tool_call>[\n"
        '{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},\n'
        "... (more tool calls as required)\n"
        "]</tool_call>\n\n"
        "{instructions}\n\n"
        "You have access to the following tools:\n<tools>{functions}</tools>\n\n"
        "If none of the functions can be used, point it out and refuse to answer."
    ),
)
LLAMA_3 = Family(
    "llama-3",
    _turns(
        "<|start_header_id|>ROLE<|end_header_id|>\n\nCONTENT<|eot_id|>",
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        _BOS,
    ),
    calls=CallSyntax(
        "{",
        before_name='"name": "',
        before_arguments='", "parameters": ',
        separator="; {",
        follows_prose=False,
        optional_prefix="<|python_tag|>",
    ),
    result_role="ipython",
)
GEMMA = Family(
    "gemma",
    _turns(
        "{% if m.role != 'system' %}<start_of_turn>{{ 'model' if m.role == 'assistant' else 'user' }}\n"
        "CONTENT<end_of_turn>\n{% endif %}",
        "<start_of_turn>model\n",
        _BOS,
    ),
    # Gemma has no tokens for calls, and likes to put JSON in a fence.
    calls=CallSyntax(
        "```tool_call",
        before_name='\n{"name": "',
        before_arguments='", "parameters": ',
        after_arguments="}\n```",
        separator="\n```tool_call",
    ),
    result="```tool_output\n{result}\n```",
)


def _mistral(call: str, result: str) -> str:
    return (
        _BOS + "{% if tools %}[AVAILABLE_TOOLS]{{ tools | tojson }}[/AVAILABLE_TOOLS]{% endif %}"
        "{% for m in messages %}{% if m.role == 'user' %}[INST]{{ m.content }}[/INST]"
        f"{{% elif m.role == 'tool' %}}[TOOL_RESULTS]{result}[/TOOL_RESULTS]"
        f"{{% elif m.tool_calls %}}{call}{{{{ eos_token }}}}"
        "{% elif m.role == 'assistant' %}{{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
    )


MISTRAL = Family(
    "mistral",
    _mistral(
        "[TOOL_CALLS]{{ m.tool_calls | map(attribute='function') | list | tojson }}",
        "{{ {'content': m.content, 'call_id': m.tool_call_id} | tojson }}",
    ),
    calls=replace(_LISTED_CALLS, marker="[TOOL_CALLS]"),
    result_role="tool",
    history="structured",
)
MISTRAL_SMALL = replace(
    MISTRAL,
    name="mistral-small",
    template=_mistral(
        "{% for c in m.tool_calls %}[TOOL_CALLS]{{ c.function.name }}[ARGS]{{ c.function.arguments | tojson }}"
        "{% endfor %}",
        "{{ m.tool_call_id }}[TOOL_CONTENT]{{ m.content }}",
    ),
    calls=CallSyntax("[TOOL_CALLS]", "", "[ARGS]", "", separator="[TOOL_CALLS]"),
)
GRANITE_4 = Family(
    "granite-4",
    _turns(
        "<|start_of_role|>ROLE<|end_of_role|>CONTENT<|end_of_text|>\n",
        "<|start_of_role|>assistant<|end_of_role|>",
    ),
)
GRANITE_3 = replace(GRANITE_4, name="granite-3", calls=_LISTED_CALLS, result_role="tool")
DEEPSEEK_R1 = Family(
    "deepseek-r1",
    _turns(
        "{{ {'user': '<｜User｜>', 'assistant': '<｜Assistant｜>'}.get(m.role, '') }}CONTENT"
        "{{ eos_token if m.role == 'assistant' }}",
        "<｜Assistant｜>",
        _BOS,
    ),
    thinking=Thinking(),
)
GPT_OSS = Family(
    "gpt-oss",
    _turns(
        "{% if m.role == 'tool' %}<|start|>functions.{{ m.name }} to=assistant<|channel|>commentary"
        "<|message|>CONTENT<|end|>"
        "{% elif m.tool_calls %}{% set c = m.tool_calls[0].function %}<|start|>assistant<|channel|>commentary "
        "to=functions.{{ c.name }} <|constrain|>json<|message|>{{ c.arguments | tojson }}<|call|>"
        "{% else %}<|start|>ROLE{{ '<|channel|>final' if m.role == 'assistant' }}<|message|>CONTENT<|end|>"
        "{% endif %}",
        "<|start|>assistant",
    ),
    calls=CallSyntax(
        "<|channel|>commentary to=functions.",
        "",
        " <|constrain|>json<|message|>",
        "",
        separator=None,
        follows_prose=False,
        prose_marker="<|channel|>final<|message|>",
    ),
    result_role="tool",
    history="structured",
    thinking=Thinking("<|channel|>analysis<|message|>", "<|end|>", "<|start|>assistant"),
)

# Most of its templates show results and no calls, so those cannot be read from them.
LFM2 = Family(
    "lfm2",
    _BOS + _CHATML,
    calls=CallSyntax(
        "<|tool_call_start|>",
        "",
        "(",
        ")",
        opening="[",
        closing="]<|tool_call_end|>",
        arguments=TaggedArguments(true="True"),
    ),
    result_role="tool",
)

# The first family whose signs are all in a template is that template's.
_SIGNS: list[tuple[Family, tuple[str, ...]]] = [
    (GPT_OSS, ("<|channel|>",)),
    (DEEPSEEK_R1, ("<｜Assistant｜>", "</think>")),
    (MISTRAL_SMALL, ("[TOOL_CALLS]", "[ARGS]")),
    (MISTRAL, ("[TOOL_CALLS]",)),
    (GRANITE_4, ("<|start_of_role|>", "<tool_call>")),
    (GRANITE_3, ("<|start_of_role|>",)),
    (PHI_4, ("<|tool|>",)),
    (PHI_3, ("<|assistant|>", "<|end|>")),
    (GEMMA, ("<start_of_turn>",)),
    (SMOLLM2, ("<|im_start|>system\nYou are a helpful AI assistant named SmolLM",)),
    (LFM2, ("<|im_start|>", "List of tools: ")),
    (HERMES, ("<|im_start|>tool",)),
    (QWEN, ("<|im_start|>", "<tool_call>")),
    (CHATML, ("<|im_start|>",)),
    (LLAMA_3, ("<|start_header_id|>",)),
    (GENERIC, ()),
]

FAMILIES = {family.name: family for family, _ in sorted(_SIGNS, key=lambda entry: entry[0].name)}


def detect(template: str) -> Family:
    """A listed family; or if the template writes calls in another way, one that is read from it."""
    family = replace(
        next(family for family, signs in _SIGNS if all(sign in template for sign in signs)), template=template
    )
    derived = call_syntax_of(ChatTemplate(template, "", ""))
    # Templates that are told apart only by common tags may write calls in any way.
    is_vague = family.name in (GENERIC.name, CHATML.name, QWEN.name, HERMES.name, PHI_3.name)
    is_vague |= derived is not None and isinstance(derived.arguments, TaggedArguments) and family.name != LFM2.name
    if derived is None or not is_vague or _writes_alike(derived, family.calls):
        return family
    return Family("derived", template, derived, result_role="tool", history="structured")


def _writes_alike(one: CallSyntax, other: CallSyntax) -> bool:
    calls = [ToolCall("name", {"key": "text"})]
    return "".join(one.write(calls).split()) == "".join(other.write(calls).split())
