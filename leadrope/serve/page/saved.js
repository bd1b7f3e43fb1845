// The list of saved conversations.

import { api } from "./api.js";
import { $, make, reporting } from "./dom.js";

let latest = 0;

export function showStorage({ folder, remembers }) {
  $("saved").hidden = $("menu").hidden = !folder;
  $("storage").textContent = `Saved in ${folder}. ${remembers ? "What you say is remembered" : "They are not searched"} for later answers.`;
}

export async function listSaved() {
  const request = ++latest;
  const found = await api(`conversations?search=${encodeURIComponent($("search").value)}`);
  if (request !== latest) return;
  const none = make("li", { className: "faint" }, $("search").value ? "None has those words." : "None yet.");
  $("conversations").replaceChildren(...(found.length ? found.map(item) : [none]));
}

export function showMenu(isOpen) {
  $("menu").ariaExpanded = isOpen;
}

function item({ name, title, day }) {
  const hash = `#${encodeURIComponent(name)}`;
  const link = make("a", { href: hash, onclick: () => showMenu(false) }, make("span", { dir: "auto" }, title), make("time", {}, day));
  if (hash === location.hash) link.ariaCurrent = "page";
  return make("li", {}, link);
}

$("search").oninput = reporting(listSaved);
$("menu").onclick = () => showMenu($("menu").ariaExpanded !== "true");
