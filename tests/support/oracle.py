"""A model for `collect`'s tests. It writes the records that it is given, or else reads `Name: value` lines."""

import json
import re
import threading

from leadrope import Model
from leadrope.formatters.markup import show
from leadrope.testing import ScriptedBackend


class _Backend(ScriptedBackend):
    def __init__(self, records):
        super().__init__()
        self.records, self.lock, self.pages = records, threading.Lock(), []

    def stream(self, request):
        asked, _, said = show(request.prompt).rpartition("<|im_start|>assistant\n")
        page = asked.partition("\n")[2].rpartition("\n\n")[0]
        reply = next(filter(request.grammar.accepts, self._replies(page, said)), request.grammar.shortest())
        with self.lock:
            self.pages += [page] * (page not in self.pages)
            self.replies.append(reply)
            return (yield from super().stream(request))

    def _replies(self, page, said):
        if not said:
            return ["Yes"]
        known = [one for one in self.records if re.search(rf"{re.escape(str(next(iter(one.values()))))}(?!\d)", page)]
        number = said.count("{\n") - 1
        if not said.endswith((":", " ")):
            return ["\n  }," if number + 1 < len(known) else "\n  }\n]"]
        key, written = re.findall(r'(?s).*\n *"([^"]+)":(.*)', said)[0]
        key = re.sub(r".* \((.*)\)$", r"\1", key)
        name = key.removesuffix("_quote")
        value = known[number].get(key, known[number].get(name)) if known else _captioned(page, name)
        if isinstance(value, list) and written:
            done = written.count(",\n")
            return [f" {json.dumps(value[done])}{',' * (done + 1 < len(value))}\n"]
        if isinstance(value, list):
            return [" [\n"]
        number = re.search(r"-?[\d.]+", str(value))
        return [f" {json.dumps(value, ensure_ascii=False)},\n", f" {number and number[0]},\n", " null,\n", " []"]


def _captioned(page, name):
    patterns = [rf"(?im)^{re.escape(name)}: (.+)", *[r"(?m)^# (.+)"] * (name == "title")]
    return next((found[1] for pattern in patterns if (found := re.search(pattern, page))), None)


def oracle(*records):
    """A record is for the pages that have its first value. `backend.pages` has what it was shown."""
    return Model(_Backend(records), "chatml")
