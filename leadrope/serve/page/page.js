// The conversation whose name is in the address. The server keeps it, and the page asks what is new.

import { api } from "./api.js";
import { $, make, reporting } from "./dom.js";
import { chosen } from "./library.js";
import { closePassage, showPassage } from "./passage.js";
import { listSaved, showMenu, showStorage } from "./saved.js";
import { stepElement, turnElement } from "./turn.js";

const POLL_MILLISECONDS = 250;
const main = document.querySelector("main");

let watcher = null;
let isBusy = false;
let approval = null;

const address = () => ["conversations", location.hash.slice(1)].filter(Boolean).join("/");

async function open() {
  watcher = null;
  $("turns").replaceChildren();
  $("problem").textContent = "";
  closePassage();
  showPending(null);
  $("question").focus();
  await (location.hash ? watch() : listSaved());
}

// Until its run has ended, or another conversation is opened.
async function watch() {
  const [own, conversation] = [(watcher = Symbol()), address()];
  await listSaved();
  for (let isFirst = true; ; isFirst = false) {
    const { turns, pending } = await api(`${conversation}/from/${$("turns").children.length}`);
    if (watcher !== own) return;
    const follows = isFirst || main.scrollHeight - main.scrollTop - main.clientHeight < 80;
    for (const turn of turns) addTurn(turn, `${conversation}/turns/${$("turns").children.length}`);
    showPending(pending);
    if (follows) (pending ? $("working") : $("turns").lastChild)?.scrollIntoView({ block: pending ? "end" : "start" });
    if (!pending?.is_running) return listSaved();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

function addTurn(turn, path) {
  const show = async (number, button) => showPassage(await api(`${path}/passages/${number}`), button);
  $("turns").append(turnElement(turn, reporting(show)));
}

function showPending(pending) {
  isBusy = Boolean(pending?.is_running);
  approval = pending?.approval;
  $("pending").hidden = !isBusy;
  $("ask").ariaDisabled = isBusy;
  $("welcome").hidden = Boolean(location.hash);
  $("actions").hidden = isBusy || !location.hash;
  $("question").placeholder = $("turns").children.length ? "Ask a follow-up" : "Ask a question";
  if (pending?.failure) {
    $("problem").textContent = pending.failure;
    $("question").value ||= pending.question;
  }
  const { question = "", draft = "", steps = [] } = isBusy ? pending : {};
  const [heading, list] = $("pending").children;
  setText(heading, question);
  setText($("draft").lastChild, draft);
  setText($("approval").querySelector("pre"), approval?.call ?? "");
  $("draft").hidden = !draft;
  $("approval").hidden = !approval;
  if (list.shown !== JSON.stringify(steps)) list.replaceChildren(...steps.map(stepElement));
  list.shown = JSON.stringify(steps);
}

// Setting the same text again would undo a selection, and be read aloud again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

async function ask(event) {
  event.preventDefault();
  const text = $("question").value.trim();
  if (isBusy || !text) return;
  isBusy = true;
  $("problem").textContent = "";
  const { name } = await api(address(), "POST", { text, kind: $("kind").value, files: [...chosen] }).catch((error) => {
    isBusy = false;
    throw error;
  });
  $("question").value = "";
  $("question").focus();
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  await watch();
}

async function download() {
  const file = new Blob([await api(`${address()}/markdown`)], { type: "text/markdown" });
  const name = decodeURIComponent(location.hash.slice(1)).replace(/\.chat$/i, ".md");
  make("a", { href: URL.createObjectURL(file), download: name }).click();
}

async function remove() {
  if (!confirm("Delete this conversation for good?")) return;
  await api(address(), "DELETE");
  location.replace("#");
}

const stop = reporting(() => api(`${address()}/stop`, "POST"));
const decide = (is_allowed) => api(`${address()}/approval`, "POST", { name: approval?.name ?? "", is_allowed });

$("form").onsubmit = reporting(ask);
$("question").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("form").requestSubmit();
};
// The second click of a double click may land on a button that has only just appeared.
const once = (action) => (event) => event.detail < 2 && action();
$("stop").onclick = once(stop);
$("allow").onclick = once(reporting(() => decide(true)));
$("refuse").onclick = once(reporting(() => decide(false)));
$("export").onclick = reporting(download);
$("delete").onclick = reporting(remove);
$("close").onclick = closePassage;
$("new").onclick = () => {
  showMenu(false);
  location.hash = "";
  $("question").focus();
};
document.onkeydown = (event) => {
  if (event.key !== "Escape" || document.querySelector("dialog[open]")) return;
  if (!$("passage").hidden) closePassage();
  else if (isBusy && location.hash) stop();
};
window.onhashchange = reporting(open);

reporting(async () => {
  const about = await api("about");
  showStorage(about);
  $("open-library").hidden = !about.has_files;
  $("kind").hidden = !about.has_sources;
  if (!about.has_files) $("kind").querySelector("[value=each]").remove();
  await open();
})();
