// Elements and cells. Strings only ever become text nodes and attributes, never markup.
import { resolve } from "./address.js";
import { words } from "./words.js";

const svgTags = new Set(["svg", "rect", "path", "title"]);

// While the server does not answer, nothing is said to be running, and no button works.
let stale = false;
export function setStale(value) {
  stale = value;
  document.body.classList.toggle("stale", stale);
}

// el makes an element. Attributes that are null and children that are missing are left out.
export function el(tag, attributes, ...children) {
  const node = svgTags.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

// idMaker returns a function that turns names into ids, and tells equal names apart by their order.
// An element that has the same id after an update is the same element.
export function idMaker(prefix) {
  const seen = new Map();
  return name => {
    const before = seen.get(name) ?? 0;
    seen.set(name, before + 1);
    return prefix + name + (before ? `~${before}` : "");
  };
}

export const percent = share => `${100 * share}%`;

function meter(share) {
  return el("svg", { class: "meter", "aria-hidden": true }, el("rect", { width: percent(share), height: "100%" }));
}

function button({ Text, Hint, Action }) {
  return el("button", {
    type: "button",
    class: "action",
    title: Hint,
    "data-post": resolve(Action.Path),
    "data-question": Action.Question,
    disabled: stale ? "" : null,
  }, Text);
}

function label(c) {
  const href = resolve(c.Link);
  const doubted = stale && c.Ongoing;
  return el(href ? "a" : "span",
    { href, title: c.Hint, class: c.Tone && `badge ${doubted ? "quiet" : c.Tone}` },
    "Progress" in c && meter(c.Progress),
    doubted ? words.lastSeen(c.Text) : c.Text);
}

// cell draws a Cell.
export function cell(c) {
  const first = c.Action ? button(c) : c.Fold ? fold(c.Fold) : label(c);
  if (!c.More && !c.Detail) return first;
  return el("span", { class: "cell" }, first,
    ...(c.More ?? []).flatMap(more => [" ", cell(more)]),
    c.Detail && el("small", {}, c.Detail));
}

// links draws cells in a row.
export function links(cells) {
  return el("div", { class: "links" }, ...cells.map(cell));
}

// fold draws a Fold.
export function fold({ Summary, Text, Links }, id) {
  return el("details", { id }, el("summary", {}, Summary), Links && links(Links), el("pre", {}, Text));
}
