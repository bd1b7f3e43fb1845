// Text from the server only ever becomes a text node: there is no innerHTML here.

const $ = (id) => document.getElementById(id);

const ENDINGS = {
  not_found: "Not found.",
  source_failed: "Every search failed, so there is nothing to answer from.",
  unfinished: "Not all that was asked for was done.",
  max_steps: "Stopped at the limit on steps.",
  max_tokens: "Cut short at the limit on tokens.",
  max_seconds: "Stopped at the limit on time.",
  retries: "The model gave no valid answer.",
};

let lastRun = null;
let running = null;
let opener = null;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const whole = (rest + chunk.value).split("\n");
    rest = whole.pop();
    yield* whole.map((line) => JSON.parse(line));
  }
}

async function ask(question) {
  const turn = $("turn").content.firstElementChild.cloneNode(true);
  const [steps, draft, answer] = [".steps", ".draft", ".answer"].map((part) => turn.querySelector(part));
  turn.querySelector("h2").textContent = question;
  $("turns").append(turn);
  setRunning(new AbortController());
  try {
    const response = await fetch("/ask", {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${$("key").value}` },
      body: JSON.stringify({ question, after: lastRun }),
      signal: running.signal,
    });
    $("key").hidden = response.status !== 401;
    if (!response.ok) throw new Error((await response.json()).error.message);
    for await (const news of lines(response)) {
      if (news.error) throw new Error(news.error.message);
      draft.textContent = news.writing ? draft.textContent + news.writing : "";
      if (news.call) steps.append(make("li", {}, make("details", {}, make("summary", {}, news.call))));
      if ("result" in news) showResult(steps, news);
      if (news.answer) showAnswer(answer, news.answer);
      turn.scrollIntoView({ block: "end" });
    }
  } catch (error) {
    answer.append(make("p", { className: "notice" }, error.name === "AbortError" ? "Stopped." : error.message));
    $("question").value ||= question;
  } finally {
    draft.remove();
    setRunning(null);
  }
}

function showResult(steps, { result, failed }) {
  const step = steps.querySelector("details:not(.done)");
  step?.append(make("pre", { dir: "auto" }, result));
  step?.classList.add("done", failed ? "failed" : "ok");
}

function showAnswer(place, { id, stop_reason, paragraphs, notes, passages, images }) {
  lastRun = id;
  const cite = (number, label = String(number)) => {
    const passage = passages[number - 1];
    const button = make("button", { className: "cite", ariaLabel: `Passage ${number}: ${passage.source}` }, label);
    button.onclick = () => showPassage(passage, button);
    return button;
  };
  for (const [text, numbers] of paragraphs) {
    place.append(make("p", { dir: "auto" }, text, ...numbers.map((number) => cite(number))));
  }
  place.append(...images.map((data) => make("img", { src: `data:image/png;base64,${data}`, alt: "A tool's image" })));
  if (stop_reason in ENDINGS) place.append(make("p", { className: "notice" }, ENDINGS[stop_reason]));
  place.append(...notes.map((note) => make("p", { className: "notice", dir: "auto" }, note)));
  if (passages.length) {
    const listed = passages.map((passage, index) => cite(index + 1, `${index + 1}  ${passage.source}`));
    place.append(make("p", { className: "sources" }, paragraphs.length ? "Sources" : "Closest passages", ...listed));
  }
}

function showPassage(passage, button) {
  for (const part of ["source", "before", "quote", "after"]) $(part).textContent = unwrapped(passage[part]);
  opener = button;
  $("passage").hidden = false;
  $("passage").focus();
  $("quote").scrollIntoView({ block: "center" });
}

function closePassage() {
  $("passage").hidden = true;
  opener?.focus();
}

function setRunning(controller) {
  running = controller;
  $("ask").hidden = $("new").hidden = Boolean(running);
  $("stop").hidden = !running;
  $("welcome").hidden = true;
  $("question").placeholder = lastRun ? "Ask a follow-up" : "Ask a question";
  if (!running) $($("key").hidden ? "question" : "key").focus();
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  const question = $("question").value.trim();
  if (running || !question) return;
  $("question").value = "";
  ask(question);
};
$("question").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("form").requestSubmit();
};
$("stop").onclick = () => running.abort();
$("close").onclick = closePassage;
$("new").onclick = () => {
  lastRun = null;
  $("turns").replaceChildren();
  closePassage();
  setRunning(null);
};
document.onkeydown = (event) => {
  if (event.key === "Escape") $("passage").hidden ? running?.abort() : closePassage();
};

// A file's lines break where its editor's did. Paragraphs, lists, tables and indented lines keep theirs.
function unwrapped(text) {
  return text.replace(/(?<=\S)\n(?=\p{L})/gu, " ");
}
