// Shows the structure that leadrope's readers give a document: headings, tables, code and paragraphs.
// Links, images and HTML stay text.

import { make, table } from "./dom.js";

const BLOCK = /^```.*\n(?<code>[^]*?)(?:^```.*|(?![^]))|^#{1,6} +(?<heading>.*)|(?<rows>(?:^\|.*\n?)+)|^.*\S.*(?:\n(?!#{1,6} |```|\|).*\S.*)*/dgm;
const CELL = /(?<=(?<!\\)\|)(?:\\.|[^|\\\n])+/g;
const RULE = /^[|:\s-]+$/;

// `inline(start, end)` gives the nodes for a part of the text.
export function blocks(text, inline) {
  return [...text.matchAll(BLOCK)].map((block) => {
    const { code, heading, rows } = block.indices.groups;
    if (code) return make("pre", {}, ...inline(...code, true));
    if (heading) return make("h3", { dir: "auto" }, ...inline(...heading));
    const cells = rows && cellsOf(block, inline);
    return cells?.length ? table(cells) : make("p", { dir: "auto" }, ...inline(...block.indices[0]));
  });
}

function cellsOf(block, inline) {
  const lines = [...block[0].matchAll(/.*\S/g)].filter(([line]) => !RULE.test(line));
  return lines.map((line) =>
    [...line[0].matchAll(CELL)].map((cell) => {
      const start = block.index + line.index + cell.index;
      return cell[0].trim() ? inline(start, start + cell[0].length) : [];
    }),
  );
}
