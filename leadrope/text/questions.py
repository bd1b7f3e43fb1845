"""What kind of request a text is, as far as its wording tells."""

import re

_ONE_FACT = re.compile(r"\W*(?:when|who|where|which|how\ (?:many|much|long))\b", re.IGNORECASE)
_BROAD = re.compile(
    r"""\b(?: summari[sz]e | (?:summary|overview|outline|gist)\ (?:of|on|about)
        | (?:main|key)\ points | sum\ up | tl;?dr
        | tell\ me\ (?:\w+\ )?about | everything\ (?:\w+\ ){0,3}about | write\ (?:\w+\ ){1,2}report
        | what\ (?:\S+\ ){1,4}(?:say|says|know|known|written|write)(?:\ about|\ on|(?=\W*$))
        | fasse | zusammenfass\w+ | überblick | résume[rz]? | aperçu | resumen?\ (?:de|lo) | riassum\w+ | resuma )\b
      | ^\W*(?:please\ )?(?:explain|describe|compare|outline|discuss)\b
      | 总结 | 總結 | 概述 | 概括 | 要約 | まとめ""",
    re.IGNORECASE | re.VERBOSE,
)
# Words about where to look and how to write, not about the subject.
_FRAME = re.compile(
    r"""\b(?: (?:my|the|our|these|this)\ (?:notes?|documents?|docs|files?|sources|page|article|text|news)
        | (?:in|as|using|with)\ (?:[\w-]+\ ){0,4}
          (?:sentences?|points?|bullets?|paragraphs?|words|lines|list|terms|detail)
        | says? | give | write | short(?:ly)? | brief(?:ly)? | quick(?:ly)? | concise(?:ly)? | zusammen )\b
      | 一下 | 的内容""",
    re.IGNORECASE | re.VERBOSE,
)


def is_broad(question: str) -> bool:
    return bool(_BROAD.search(question)) and not _ONE_FACT.match(question)


def only_asks(text: str) -> bool:
    """Whether it is one question, and so states nothing."""
    return text.rstrip().endswith(("?", "？")) and not any(stop in text for stop in (". ", "! ", "。", "\n"))


def subject(question: str) -> str:
    """What to search for: a broad request less the words that make it one."""
    return " ".join(_FRAME.sub(" ", _BROAD.sub(" ", question)).split()) if is_broad(question) else question
