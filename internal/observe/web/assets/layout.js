// The layout of the Page of page.go.
import { resolve } from "./address.js";
import { drawBars, drawGraph, drawTimeline } from "./charts.js";
import { cell, el, fold, idMaker, links } from "./dom.js";
import { drawTable } from "./tables.js";
import { words } from "./words.js";

function drawFacts(facts, id) {
  const factID = idMaker(`${id}/fact/`);
  return el("dl", {}, ...facts.map(f => el("div", { id: factID(f.Label) }, el("dt", {}, f.Label), el("dd", {}, cell(f)))));
}

function drawFinding({ Headline, Evidence, Fix }) {
  return el("div", { class: "finding" },
    el("h3", {}, cell(Headline)),
    el("p", {}, Evidence),
    el("p", {}, el("b", {}, words.fix), Fix));
}

function drawSection(s, id) {
  const foldID = idMaker(`${id}/fold/`);
  return el("section", { id },
    s.Title && el("h2", {}, s.Title),
    s.Note && el("p", { class: "note" }, s.Note),
    s.Partial && el("p", { class: "partial" }, s.Partial),
    s.Alert && el("pre", { class: "alert" }, s.Alert),
    s.Facts && drawFacts(s.Facts, id),
    ...(s.Findings ?? []).map(drawFinding),
    s.Graph && drawGraph(s.Graph, id),
    s.Timeline && drawTimeline(s.Timeline, s.Title),
    s.Bars && drawBars(s.Bars, s.Title),
    ...(s.Table ? drawTable(s.Table, id) : []),
    ...(s.Folds ?? []).map(f => fold(f, foldID(f.Summary))),
    s.Links && links(s.Links));
}

function drawHeading({ Title, Subtitle, Actions }, id) {
  return el("div", { id, class: "heading" },
    el("div", {}, el("h1", {}, Title), Subtitle && el("p", { class: "note" }, Subtitle)),
    Actions && links(Actions));
}

function drawHeader({ Owner, Nav }, id) {
  const tabs = (Nav ?? []).map(c => ({ text: c.Text, href: resolve(c.Link) }));
  const current = tabs.findLast(tab => location.pathname.startsWith(tab.href));
  const drawTab = tab => el("a", { href: tab.href, "aria-current": tab === current ? "page" : null }, tab.text);
  return el("div", { id },
    el("span", { class: "owner" },
      el("img", { src: resolve("/assets/icon.svg"), alt: "" }), el("b", {}, "Flint"), cell(Owner)),
    el("nav", {}, ...tabs.map(drawTab)));
}

// nameOf gives a section a name that lasts while others come and go around it.
function nameOf(section) {
  return section.Table?.View?.ID ??
    section.Title?.toLowerCase().replaceAll(" ", "-") ??
    `untitled-${Object.keys(section).at(-1)?.toLowerCase()}`;
}

// headerParts and mainParts cut a page into parts that are updated one by one. Each has an id, data, and a
// function that draws the data.
export function headerParts({ Owner, Nav }) {
  return [{ id: "page-header", data: { Owner, Nav }, draw: drawHeader }];
}

export function mainParts({ Title, Subtitle, Actions, Sections }) {
  const sectionID = idMaker("");
  return [
    { id: "page-heading", data: { Title, Subtitle, Actions }, draw: drawHeading },
    ...(Sections ?? []).map(data => ({ id: sectionID(nameOf(data)), data, draw: drawSection })),
  ];
}
