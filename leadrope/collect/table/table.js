// All rows are in memory, and one page of them is in the document. What pages said is only ever set as text.

const PAGE = 100;
const SOURCE = -1; // The column before the fields'.
const TAGS = { doubtful: "check", error: "failed" };
const AUTHORS = { review: "Corrected here", csv: "Corrected in the CSV", rule: "Changed by a rule that you taught" };
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/gu;

const $ = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const marksOf = (row, column) => (column === SOURCE ? row.marks : row.cells?.[column]) ?? [];
const textOf = (row, column) =>
  column === SOURCE ? row.source + (row.item ? ` · ${row.item}` : "") : row.values[column];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// By most of its letters: `dir="auto"` goes by the first, and an Arabic line may begin with a brand's name.
function direction(text) {
  const letters = text.slice(0, 2000).match(/\p{L}/gu)?.join("") ?? "";
  return 2 * (letters.match(RIGHT_TO_LEFT)?.length ?? 0) > letters.length ? "rtl" : "ltr";
}

// A paragraph for each line, in its own direction, with the quote marked.
function paragraphs({ before = "", quote = "", after = "" }) {
  const lines = [element("p")];
  [before, quote, after].forEach((part, index) => {
    part.split("\n").forEach((text, number) => {
      if (number) lines.push(element("p"));
      if (text) lines.at(-1).append(index === 1 ? element("mark", {}, text) : text);
    });
  });
  for (const line of lines) line.dir = direction(line.textContent);
  return lines;
}

function noteOn(correction) {
  const quoted = (text) => (text ? element("bdi", { dir: direction(text) }, `“${text}”`) : "nothing");
  const { value, collected, by, lapsed } = correction;
  if (lapsed) return element("p", { className: "warning" }, "The page has changed since you gave ", quoted(value), ".");
  if (value === collected) return element("p", {}, "Confirmed.");
  return element("p", {}, `${AUTHORS[by]}. The job had read `, quoted(collected), ".");
}

function evidenceFor(details, column) {
  const correction = details.corrections[column];
  const passages = details.evidence[column].flatMap((one) => {
    const facts = [`Confidence ${one.confidence.toFixed(2)}`, one.doubtful && "doubtful", one.cut && "cut short"];
    const note = [...facts, !one.quote && "no quote from the page", one.label].filter(Boolean).join(" · ");
    const passage = one.quote && element("div", { className: "passage" }, ...paragraphs(one));
    return [element("p", { className: "faint" }, note), passage];
  });
  return [correction && noteOn(correction), ...passages].filter(Boolean);
}

// Sends `choose` when a cell is chosen, and `details` once its evidence is shown.
class Table extends EventTarget {
  filter = "";
  sort = null;
  index = 0; // Of the chosen row, among those shown.
  column = 0;
  keys = {
    ArrowUp: () => this.go(this.index - 1),
    ArrowDown: () => this.go(this.index + 1),
    ArrowLeft: () => this.go(this.index, this.column - 1),
    ArrowRight: () => this.go(this.index, this.column + 1),
    PageUp: () => this.go(this.index - PAGE),
    PageDown: () => this.go(this.index + PAGE),
    Home: () => this.go(0),
    End: () => this.go(Infinity),
    n: () => this.goToNext(),
    "/": () => $("search").select(),
  };

  // `detailsOf(row, column)` gives a row's evidence, or a promise of it.
  constructor(job, rows, detailsOf) {
    super();
    Object.assign(this, { job, detailsOf });
    this.columns = [SOURCE, ...job.fields.keys()];
    $("field").append(...job.fields.map(({ name }, column) => new Option(name, column)));
    $("headings").append(...this.columns.map((column) => this.#heading(column)));
    for (const value of ["", ...Object.keys(job.labels)]) {
      $("filters").append(element("button", { value, onclick: () => this.#filterBy(value) }));
    }
    const left = job.left ? `${counted(job.left, "source")} left to collect` : "it was stopped before its end";
    $("unfinished").textContent = `This job is unfinished: ${left}.`;
    $("unfinished").hidden = job.finished && !job.left;
    this.#listen();
    this.load(rows);
  }

  get row() {
    return this.shown[this.index];
  }

  load(rows) {
    this.rows = rows;
    this.#sort();
    this.#select(this.index);
  }

  // After a row has changed. It stays in view, though the filter may no longer pass it.
  redraw() {
    this.#count();
    this.first = null;
    this.#choose(this.index, this.column);
  }

  go(index = this.index, column = this.column) {
    this.#choose(index, column)?.focus();
  }

  goToNext() {
    const mark = ["empty", "corrected"].includes(this.filter) ? this.filter : "doubtful";
    const columns = this.#searched();
    for (let step = 0; step <= this.shown.length && this.row; step++) {
      const index = (this.index + step) % this.shown.length;
      const column = columns.find((one) => (step || one > this.column) && marksOf(this.shown[index], one).includes(mark));
      if (column !== undefined) return this.go(index, column);
    }
    this.go();
  }

  #listen() {
    $("search").oninput = $("field").onchange = () => this.#select();
    $("search").onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      this.go();
    };
    $("previous").onclick = () => this.#choose(this.first - PAGE, this.column);
    $("next").onclick = () => this.#choose(this.first + PAGE, this.column);
    $("rows").onclick = ({ target }) => {
      const cell = target.closest("td");
      if (cell) this.go(this.first + cell.parentNode.sectionRowIndex, cell.cellIndex - 1);
    };
    $("rows").onkeydown = (event) => {
      const action = this.keys[event.key] ?? this.keys[event.key.toLowerCase()];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action(event);
    };
  }

  #heading(column) {
    const { name = "source", kind = "" } = this.job.fields[column] ?? {};
    const onclick = () => {
      const sign = this.sort?.column === column ? this.sort.sign : 0;
      this.sort = sign < 0 ? null : { column, sign: sign ? -1 : 1 };
      this.#sort();
      this.#select();
    };
    return element("th", { scope: "col", className: kind }, element("button", { onclick }, name));
  }

  #filterBy(mark) {
    this.filter = this.filter === mark ? "" : mark;
    this.#select();
  }

  // Empty cells come last either way.
  #sort() {
    const { column, sign } = this.sort ?? {};
    for (const cell of $("headings").cells) {
      cell.ariaSort = cell.cellIndex - 1 === column ? (sign > 0 ? "ascending" : "descending") : null;
    }
    this.sorted = this.rows;
    if (!this.sort) return;
    const isNumber = ["number", "integer"].includes(this.job.fields[column]?.kind);
    const words = new Intl.Collator(undefined, { numeric: true }).compare;
    const filled = this.rows.map((row) => ({ row, text: textOf(row, column) })).filter(({ text }) => text);
    if (isNumber) for (const one of filled) one.number = Number(one.text);
    filled.sort((a, b) => sign * ((isNumber && a.number - b.number) || words(a.text, b.text)));
    this.sorted = filled.map(({ row }) => row).concat(this.rows.filter((row) => !textOf(row, column)));
  }

  #searched() {
    return $("field").value ? [Number($("field").value)] : this.columns;
  }

  #has(row, mark, columns) {
    return row.marks?.includes(mark) || (row.cells && columns.some((column) => row.cells[column]?.includes(mark)));
  }

  #select(index = 0) {
    const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const columns = this.#searched();
    const everything = (row) => [row.source, row.problem, ...row.values, ...Object.values(row.input ?? {})].join("\n");
    const isFound = (row) => {
      const text = (columns.length > 1 ? everything(row) : row.values[columns[0]]).toLowerCase();
      return words.every((word) => text.includes(word));
    };
    this.found = words.length ? this.sorted.filter(isFound) : this.sorted;
    this.shown = this.filter ? this.found.filter((row) => this.#has(row, this.filter, columns)) : this.found;
    this.index = index;
    const marked = this.row && columns.find((column) => marksOf(this.row, column).includes(this.filter));
    this.column = marked ?? this.column;
    this.redraw();
  }

  #count() {
    const columns = this.#searched();
    const marked = this.found.filter((row) => row.marks || row.cells);
    for (const button of $("filters").children) {
      const mark = button.value;
      const count = mark ? marked.filter((row) => this.#has(row, mark, columns)).length : this.found.length;
      button.textContent = mark ? `${count.toLocaleString("en")} ${this.job.labels[mark]}` : counted(count, "row");
      button.ariaPressed = mark === this.filter;
    }
  }

  #choose(index, column) {
    this.index = Math.max(0, Math.min(index, this.shown.length - 1));
    this.column = Math.max(SOURCE, Math.min(column, this.job.fields.length - 1));
    const first = this.index - (this.index % PAGE);
    if (first !== this.first) this.#draw(first);
    $("panel").hidden = !this.row;
    if (!this.row) return null;
    if (this.cell) Object.assign(this.cell, { tabIndex: -1, ariaSelected: null });
    this.cell = $("rows").rows[this.index - first].cells[this.column + 1];
    Object.assign(this.cell, { tabIndex: 0, ariaSelected: true }).scrollIntoView({ block: "nearest", inline: "nearest" });
    this.#describe(this.row, this.column);
    return this.cell;
  }

  #draw(first) {
    const rows = this.shown.slice(first, first + PAGE);
    const cell = (row, column) => {
      const [text, marks] = [textOf(row, column), marksOf(row, column)];
      const className = [this.job.fields[column]?.kind, ...marks].join(" ");
      const tags = marks.length && element("small", {}, marks.map((mark) => TAGS[mark] ?? mark).join(", "));
      return element("td", { className, tabIndex: -1 }, element("div", { dir: direction(text) }, text), tags);
    };
    $("rows").replaceChildren(...rows.map((row) => element("tr", {}, ...this.columns.map((one) => cell(row, one)))));
    const [from, to, all] = [first + 1, first + rows.length, this.shown.length].map((n) => n.toLocaleString("en"));
    $("range").textContent = rows.length ? `${from}–${to} of ${all}` : "No rows";
    $("previous").disabled = !first;
    $("next").disabled = first + PAGE >= this.shown.length;
    this.first = first;
  }

  async #describe(row, column) {
    const href = row.file ?? (/^https?:\/\//i.test(row.source) && row.source);
    const source = textOf(row, SOURCE);
    $("name").textContent = this.job.fields[column]?.name ?? "source";
    $("source").replaceChildren(href ? element("a", { href, target: "_blank", rel: "noreferrer" }, source) : source);
    const stale = row.marks?.includes("stale") ? "Stale, since the last visit failed: " : "";
    $("problem").textContent = stale + (row.problem ?? "");
    $("evidence").replaceChildren();
    this.dispatchEvent(new Event("choose"));
    const turn = (this.turn = Symbol());
    const details = await this.detailsOf(row, column);
    if (!details || turn !== this.turn) return;
    const inputs = Object.entries(row.input ?? {}).map(([name, text]) => element("p", {}, `${name}: `, element("bdi", {}, text)));
    const fetched = element("p", { className: "faint" }, `Fetched ${new Date(details.fetched).toLocaleString()}`);
    $("evidence").replaceChildren(...(column === SOURCE ? inputs : evidenceFor(details, column)), fetched);
    this.dispatchEvent(new CustomEvent("details", { detail: details }));
  }
}
