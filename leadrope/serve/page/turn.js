// A question and what came of it.

import { make, table } from "./dom.js";
import { blocks } from "./markdown.js";

const ENDINGS = {
  not_found: "Not found.",
  source_failed: "Every search failed, so there is nothing to answer from.",
  unfinished: "Not all that was asked for was done.",
  max_steps: "Stopped at the limit on steps.",
  max_tokens: "Cut short at the limit on tokens.",
  max_seconds: "Stopped before the end.",
  retries: "The model gave no valid answer.",
};
const MAX_BARS = 40;
const LISTED_SOURCES = 12;

// `open(number, button)` shows a passage, counted from 0.
export function turnElement(turn, open) {
  const cite = (number, label = number) => {
    const button = make("button", { className: "cite", ariaLabel: `${number} ${turn.sources[number - 1]}` }, label);
    button.onclick = () => open(number - 1, button);
    return button;
  };
  const notice = (text) => make("p", { className: "notice", dir: "auto" }, text);
  const sources = turn.sources.length > LISTED_SOURCES ? [] : turn.sources;
  const listed = sources.map((source, index) => cite(index + 1, `${index + 1} ${source}`));
  const answer = make(
    "div",
    { className: "answer" },
    ...cited(turn.paragraphs, cite),
    ...(turn.table.length ? [records(turn.table, !turn.images.length)] : []),
    ...turn.images.map((data) => make("img", { src: `data:image/png;base64,${data}`, alt: `Picture for: ${turn.question}` })),
    ...turn.files.map((path) => make("p", { className: "faint" }, `Saved as ${path}`)),
    ...[ENDINGS[turn.stop_reason] ?? [], turn.notes].flat().map(notice),
  );
  if (listed.length) {
    answer.append(make("p", { className: "sources" }, turn.are_cited ? "Sources" : "Closest passages", ...listed));
  }
  const steps = make("div", { className: "steps" }, ...turn.steps.map(stepElement));
  return make("article", {}, make("h2", { dir: "auto" }, turn.question), steps, answer);
}

export function stepElement({ call, result, failed }) {
  const shown = result === undefined ? [] : [make("pre", { dir: "auto" }, result)];
  return make("details", { className: failed ? "notice" : "" }, make("summary", {}, call), ...shown);
}

// Paragraphs that are single rows make one table. Each one's marks follow its last words.
function cited(paragraphs, cite) {
  const marks = new Map();
  let text = "";
  for (const [paragraph, numbers] of paragraphs) {
    text += (paragraph.startsWith("|") && text.endsWith("|") ? "\n" : "\n\n") + paragraph;
    marks.set(text.length - paragraph.match(/[\s|`]{0,8}$/)[0].length, numbers);
  }
  return blocks(text, (start, end, isCode) => {
    const numbers = [];
    for (let at = start + 1; at <= end; at++) numbers.push(...(marks.get(at) ?? []));
    const words = text.slice(start, end);
    return [...(isCode ? [words] : emphasised(words.trimEnd())), ...numbers.map((number) => cite(number))];
  });
}

function emphasised(text) {
  return text.split(/(\*\*[^*\n]+\*\*|`[^`\n]+`)/).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.startsWith("`") ? make("code", {}, part.slice(1, -1)) : make("strong", {}, part.slice(2, -2));
  });
}

// Labels with one amount each are a bar chart as well.
function records(rows, mayChart) {
  const cells = rows.map((row) => row.map((text) => (text ? [text] : [])));
  const amounts = rows.slice(1).map((row) => (row.length === 2 && row[1] ? Number(row[1]) : NaN));
  if (mayChart && amounts.length > 1 && amounts.length <= MAX_BARS && amounts.every((amount) => amount >= 0)) {
    cells[0].push([]);
    amounts.forEach((amount, index) => {
      const bar = make("span", { className: "amount" });
      bar.style.width = `${(100 * amount) / (Math.max(...amounts) || 1)}%`;
      cells[index + 1].push([bar]);
    });
  }
  return table(cells);
}
