// The report: its rows are in its own file.

const blocks = (name) => [...document.querySelectorAll(`script.${name}`)];
const parsed = (block) => JSON.parse(block.textContent);

const evidence = blocks("details");
const rows = blocks("rows").flatMap((block, number) =>
  parsed(block).map((row, place) => Object.assign(row, { block: number, place })),
);
const table = new Table(parsed(blocks("job")[0]), rows, (row) => parsed(evidence[row.block])[row.place]);

table.addEventListener("choose", () => {
  const value = table.row.values[table.column];
  $("value").replaceChildren(...(value ? paragraphs({ before: value }) : []));
});
table.go();
