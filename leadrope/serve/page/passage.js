// A citation, in its document.

import { $, make } from "./dom.js";
import { blocks } from "./markdown.js";

let opener = null;

export function showPassage({ source, before, quote, after, is_code, is_alone }, button) {
  const text = before + quote + after;
  const shown = unwrapped(text);
  const inline = (start, end, isCode = false) => {
    const [from, to] = [before.length, before.length + quote.length].map((at) => Math.min(Math.max(at, start), end));
    const part = (first, last) => (isCode ? text : shown).slice(first, last);
    return [part(start, from), ...(from < to ? [make("mark", {}, part(from, to))] : []), part(to, end)];
  };
  $("source").textContent = source;
  $("document").replaceChildren(...(is_code ? [make("pre", {}, ...inline(0, text.length, true))] : blocks(text, inline)));
  if (is_alone) $("document").append(make("p", { className: "faint" }, "The text around this is not available, or has changed."));
  opener = button;
  $("passage").hidden = false;
  $("passage").focus();
  $("document").querySelector("mark")?.scrollIntoView({ block: "center" });
}

export function closePassage() {
  $("passage").hidden = true;
  opener?.focus();
  opener = null;
}

// A file's lines break where its editor's did. Lists and indented lines keep theirs.
function unwrapped(text) {
  return text.replace(/(?<=\S)\n(?=\p{L})/gu, " ");
}
