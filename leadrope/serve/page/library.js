// The files: what is indexed, what is not and why, and which of them a question is limited to.

import { api } from "./api.js";
import { $, make, reporting } from "./dom.js";

const SHOWN = 300;

export const chosen = new Set();
let files = [];

async function open() {
  $("indexed").textContent = "Looking…";
  $("library").showModal();
  const library = await api("library").catch((error) => {
    $("library").close();
    throw error;
  });
  files = library.files;
  $("indexed").textContent = `${count(files.length, "file")} indexed. ${meaning(library.waiting)} Tick some to ask about those alone.`;
  const archives = library.archives.map((name) => `\`${name}\` is an archive, searched as it is.`);
  const unread = [...library.skipped, ...archives, ...Object.values(library.problems)];
  $("unread").replaceChildren(...capped(unread, (why) => make("li", { dir: "auto" }, why.replaceAll("`", ""))));
  list();
}

function meaning(waiting) {
  if (waiting === null) return "Search is by words alone.";
  return waiting ? `Search by meaning has ${count(waiting, "paragraph")} to go.` : "Search is by words and by meaning.";
}

function list() {
  const wanted = $("filter").value.toLowerCase();
  const matching = files.filter((name) => name.toLowerCase().includes(wanted));
  $("files").replaceChildren(...capped(matching, item));
}

function item(name) {
  const box = make("input", { type: "checkbox", checked: chosen.has(name) });
  box.onchange = () => {
    box.checked ? chosen.add(name) : chosen.delete(name);
    showLimit();
  };
  return make("li", {}, make("label", {}, box, make("bdi", {}, name)));
}

function capped(things, element) {
  const more = things.length > SHOWN ? [make("li", {}, `and ${(things.length - SHOWN).toLocaleString()} more`)] : [];
  return [...things.slice(0, SHOWN).map(element), ...more];
}

function showLimit() {
  $("limit").hidden = !chosen.size;
  $("limit").firstChild.textContent = `Only in ${chosen.size > 3 ? count(chosen.size, "file") : [...chosen].join(", ")}`;
}

function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

$("open-library").onclick = reporting(open);
$("close-library").onclick = () => $("library").close();
$("filter").oninput = list;
$("all-files").onclick = () => {
  chosen.clear();
  showLimit();
  $("question").focus();
};
