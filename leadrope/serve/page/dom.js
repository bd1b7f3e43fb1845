// Text from the server only ever becomes a text node: no script of this page uses innerHTML.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Each row is a list of cells, and each cell a list of nodes. The first row is the header.
export function table([header, ...rows]) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(cell.length ? tag : "td", { dir: "auto" }, ...cell)));
  const body = make("tbody", {});
  for (const cells of rows) body.append(row("td", cells));
  return make("div", { className: "table", tabIndex: 0 }, make("table", {}, make("thead", {}, row("th", header)), body));
}

// For a handler, whose failure the user should see.
export function reporting(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      $("problem").textContent = error.message;
      $("problem").scrollIntoView({ block: "nearest" });
    }
  };
}
