"""Tells a request for an overview from a question about one fact."""

import re

_BROAD = re.compile(
    r"""\b(?: summari[sz]e | (?:summary|overview|outline|report)\ (?:of|on|about) | sum\ up | tl;?dr
        | tell\ me\ (?:\w+\ )?about | everything\ (?:\w+\ ){0,3}about
        | what\ (?:\w+\ ){1,4}(?:say|says|know|known|written|write)\ (?:about|on)
        | fasse | zusammenfass\w+ | überblick | résume[rz]? | aperçu | resumen?\ (?:de|lo) | riassum\w+ | resuma )\b
      | ^\W*(?:please\ )?(?:explain|describe|compare|outline|discuss)\b
      | 总结 | 總結 | 概述 | 概括 | 要約 | まとめ""",
    re.IGNORECASE | re.VERBOSE,
)
_FRAME = re.compile(
    r"\b(?:(?:my|the|our|these|this)\ (?:notes?|documents?|docs|files?|sources|page|article|text)|says?|give|write)\b",
    re.IGNORECASE,
)


def is_broad(question: str) -> bool:
    return bool(_BROAD.search(question))


def subject(question: str) -> str:
    """What to search for: a broad request less the words that make it one."""
    return " ".join(_FRAME.sub(" ", _BROAD.sub(" ", question)).split()) if is_broad(question) else question
