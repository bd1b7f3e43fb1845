// The review: its rows come from the server, which stores each correction before it answers.

// A larger output takes so long to write that it waits to be asked for.
const WRITTEN_UNASKED = 5000;
const TALLY = {
  same: "already have the rule's value",
  unfit: "have nothing there, and stay as they are",
  contradicted: "have another value of yours, and keep it",
  collected: "were collected with the rule's value, and keep it until you run the job with --refresh",
  no_copy: "cannot be tried, since the job has no copy of their page",
};

const TRIALS = { propose: ["Teach the site", "Keep the rule"], withdraw: ["Forget a rule", "Forget the rule"] };

const session = JSON.parse(document.querySelector("script.session").textContent);
const chosen = () => ({ id: table.row.id, column: table.column });

async function ask(path, body) {
  const request = body && { method: "POST", body: JSON.stringify({ session, ...body }) };
  const response = await fetch(path, request).catch(() => {
    throw new Error("The review has stopped, so nothing more is saved. Run “leadrope review” again.");
  });
  const answer = await response.json().catch(() => ({ error: { message: "The server failed. See its log." } }));
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

function showFailure(error) {
  $("trial").close();
  $("failure").textContent = error.message;
}

const { job, rows } = await ask("table").catch((error) => {
  $("range").textContent = error.message;
  throw error;
});
const isSmall = rows.length <= WRITTEN_UNASKED;
const table = new Table(job, rows, (row, column) =>
  ask("details", { id: row.id, column: Math.max(column, 0) }).catch(showFailure),
);

const isEditable = () => table.column !== SOURCE && !table.row.marks?.includes("error");
// A text area has only one kind of line ending.
const isEdited = () => $("text").value !== table.row.values[table.column].replace(/\r\n?/g, "\n");

function showEdit() {
  $("text").dir = direction($("text").value);
  $("save").textContent = isEdited() ? "Save" : "Confirm";
}

let edited = "";
table.addEventListener("choose", () => {
  const cell = JSON.stringify([chosen(), table.row.values[table.column]]);
  $("editor").hidden = !isEditable();
  $("undo").disabled = true;
  if (cell === edited || !isEditable()) return; // A redraw leaves what is being typed.
  edited = cell;
  $("failure").textContent = "";
  $("text").value = table.row.values[table.column];
  showEdit();
});

table.addEventListener("details", ({ detail }) => {
  $("undo").disabled = !detail.corrections[table.column];
  $("forget").hidden = !detail.taught;
  if (!detail.page) return;
  const passage = table.column === SOURCE ? { after: Object.values(detail.page).join("") } : detail.page;
  const properties = { className: "passage whole", tabIndex: 0, role: "region", ariaLabel: "The page's text" };
  const page = element("div", properties, ...paragraphs(passage));
  const quotes = $("evidence").querySelectorAll(".passage");
  if (quotes.length === 1 && passage.quote) quotes[0].replaceWith(page);
  else $("evidence").append(element("h3", {}, "The page"), page);
  const line = page.children[(passage.before ?? "").split("\n").length - 1];
  const room = $("panel").getBoundingClientRect().bottom - page.getBoundingClientRect().top; // Little, on a phone.
  page.scrollTop = (line.querySelector("mark") ?? line).offsetTop - Math.min(page.clientHeight / 3, room / 3);
});

// One at a time, so that a key that is held down confirms nothing unseen.
let isBusy = false;
async function act(action, event) {
  if (isBusy || event?.repeat || !isEditable()) return;
  isBusy = true;
  $("failure").textContent = "";
  await action().catch(showFailure);
  isBusy = false;
}

async function change(path, text) {
  const [before, asked] = [table.row, chosen()];
  const { values, cells } = await ask(path, { ...asked, text });
  for (const row of table.rows) {
    if (row.id[0] === asked.id[0] && row.id[1] === asked.id[1]) Object.assign(row, { values, cells });
  }
  const hasMoved = table.row !== before || table.column !== asked.column;
  const hadFocus = $("rows").contains(document.activeElement);
  if (!hasMoved) edited = "";
  table.redraw();
  if (path === "correct" && text === null && !hasMoved) table.goToNext();
  else if (hadFocus || !hasMoved) table.go();
  writeSoon();
}

const confirmValue = () => change("correct", null);
const save = () => (isEdited() ? change("correct", $("text").value) : confirmValue());
const undo = () => change("undo");

let timer;
function writeSoon() {
  $("saved").textContent = `Saved with the job, and not yet in ${job.name}.`;
  clearTimeout(timer);
  if (isSmall) timer = setTimeout(write, 500);
}

// It also takes in what a spreadsheet has saved meanwhile.
async function write() {
  $("saved").textContent = `Updating ${job.name}…`;
  try {
    if (await ask("write", {})) await reload();
    $("saved").textContent = `${job.name} has all your corrections.`;
    $("write").hidden = isSmall;
  } catch (error) {
    $("saved").textContent = `${job.name} was not updated just now.`;
    $("write").hidden = false;
    $("failure").textContent = error.message;
  }
}

async function reload() {
  const { rows } = await ask("table");
  const hadFocus = $("rows").contains(document.activeElement);
  table.load(rows);
  if (hadFocus) table.go();
}

function showTrial({ rule, tried, sources, choices, tally, changes }) {
  const changed = tally.changed ?? 0;
  const others = Object.keys(TALLY).filter((kind) => tally[kind]);
  $("rule").textContent = rule;
  $("outcome").textContent = [
    tried < sources && `Tried on ${tried.toLocaleString("en")} of ${counted(sources, "source")}…`,
    `${counted(changed, "row")} would change${changed > changes.length ? `, these ${changes.length} first` : ""}.`,
    ...others.map((kind) => `Rows that ${TALLY[kind]}: ${tally[kind].toLocaleString("en")}.`),
  ].filter(Boolean).join(" ");
  const cell = (text) => element("td", { dir: direction(text) }, text);
  $("changes").append(...changes.slice($("changes").rows.length).map((one) => element("tr", {}, ...one.map(cell))));
  $("changed").hidden = !changed;
  $("another").hidden = choices < 2;
  $("apply").disabled = tried < sources;
}

let trying = null;
async function beginTrial(kind, asked = { ...chosen(), choice: 0 }) {
  const trial = (trying = await ask(kind, asked));
  [$("trial-name").textContent, $("apply").textContent] = TRIALS[kind];
  $("changes").replaceChildren();
  $("apply").disabled = true;
  $("another").onclick = () => {
    trying = null;
    beginTrial(kind, { ...asked, choice: asked.choice + 1 }).catch(showFailure);
  };
  $("apply").onclick = () => applyTrial(trial).catch(showFailure);
  if (!$("trial").open) $("trial").showModal();
  runTrial(trial).catch((error) => trying === trial && showFailure(error));
}

async function runTrial(trial) {
  while (trying === trial && $("trial").open) {
    const progress = await ask("try", { trial });
    if (trying === trial) showTrial(progress);
    if (progress.tried === progress.sources) return;
  }
}

async function applyTrial(trial) {
  $("apply").disabled = true;
  await ask("apply", { trial }).finally(reload); // A full disk may have let some rows through.
  $("trial").close();
  table.go();
  writeSoon();
}

const teach = () => beginTrial("propose");
const forget = () => beginTrial("withdraw");

Object.assign(table.keys, {
  Enter: () => isEditable() && $("text").select(),
  c: (event) => act(confirmValue, event),
  u: (event) => act(undo, event),
  t: (event) => act(teach, event),
  f: (event) => act(forget, event),
});
$("text").oninput = showEdit;
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    act(save, event);
  } else if (event.key === "Escape") {
    edited = "";
    table.go();
  }
};
$("rows").ondblclick = table.keys.Enter;
$("save").onclick = () => act(save);
$("undo").onclick = () => act(undo);
$("teach").onclick = () => act(teach);
$("forget").onclick = () => act(forget);
$("cancel").onclick = () => $("trial").close();
Object.assign($("write"), { textContent: `Update ${job.name}`, hidden: isSmall, onclick: write });
table.go();
if (isSmall) {
  addEventListener("focus", write);
  write();
}
