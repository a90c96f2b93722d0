// Tables. The server filters, sorts and pages them, so each control is a link to another address of this page.
import { parameter, withView } from "./address.js";
import { cell, el, idMaker } from "./dom.js";
import { words } from "./words.js";

const fewRows = 5; // need no filter
const pageSizes = [20, 100, 1000];
const longText = 22; // may be broken into lines

function viewLink(view, changes, attributes, ...children) {
  return el("a", { href: withView(view.ID, changes), "data-view": "", ...attributes }, ...children);
}

function drawStates(view) {
  const choice = (state, name, count) => viewLink(view, { state },
    { id: `${view.ID}/state/${state}`, class: "chip", "aria-current": state === view.State ? "true" : null },
    `${name} ${words.count(count)}`);
  const all = view.States.reduce((sum, { Count }) => sum + Count, 0);
  return [choice("", words.allStates, all), ...view.States.map(({ State, Count }) => choice(State, State, Count))];
}

function drawFilters(view) {
  const offersStates = view.States && (view.States.length > 1 || view.State);
  const offersFilter = view.Total > fewRows || view.Filter || document.activeElement.id === `${view.ID}/filter`;
  if (!offersStates && !offersFilter) return null;
  return el("div", { class: "controls" },
    offersFilter && el("input", {
      id: `${view.ID}/filter`,
      type: "search",
      placeholder: words.filter,
      "aria-label": words.filter,
      "data-table": view.ID,
      value: parameter(view.ID, "filter"),
    }),
    ...(offersStates ? drawStates(view) : []));
}

function drawPager(view) {
  if (view.Matches === view.Total && view.Total <= pageSizes[0] && view.Pages === 1) return null;
  const first = (view.Page - 1) * view.Size + 1;
  const last = Math.min(view.Page * view.Size, view.Matches);
  const step = (name, page) => page < 1 || page > view.Pages || page === view.Page
    ? el("span", {}, name)
    : viewLink(view, { page }, { id: `${view.ID}/${name}` }, name);
  const size = n => viewLink(view, { size: n }, { "aria-current": n === view.Size ? "true" : null }, words.count(n));
  return el("div", { class: "controls pager" },
    el("span", {}, words.range(first, last, view.Matches, view.Total)),
    view.Pages > 1 && el("div", { class: "links", role: "navigation", "aria-label": words.pages },
      step(words.first, 1),
      step(words.previous, view.Page - 1),
      el("span", {}, words.pageOf(view.Page, view.Pages)),
      step(words.next, view.Page + 1),
      step(words.last, view.Pages)),
    view.Matches > pageSizes[0] && el("div", { class: "links" }, words.rowsPerPage, ...pageSizes.map(size)));
}

// drawHead draws a column's heading. The first click puts the largest numbers first, or texts from A to Z.
function drawHead({ View: view, Columns }, i, kind) {
  const attributes = { scope: "col", class: kind === "number" ? kind : null };
  if (!view || !Columns[i]) return el("th", attributes, Columns[i]);
  const up = view.Keys[i];
  const down = `-${up}`;
  const order = view.Sort === up ? "ascending" : view.Sort === down ? "descending" : null;
  const next = { ascending: down, descending: up }[order] ?? (kind === "number" ? down : up);
  return el("th", { ...attributes, "aria-sort": order }, viewLink(view, { sort: next }, {}, Columns[i]));
}

function kindOf(cells) {
  if (cells.some(c => "Value" in c)) return "number";
  if (cells.some(c => c.Fold)) return "long folds";
  if (cells.some(c => !("Progress" in c) && Math.max(c.Text.length, c.Detail?.length ?? 0) > longText)) return "long";
  return null;
}

function drawRows(table, id) {
  const kinds = table.Columns.map((_, i) => kindOf(table.Rows.map(row => row[i] ?? { Text: "" })));
  const rowID = idMaker(`${id}/row/`);
  // Two rows may have one name, such as the runs of an application, and differ only in where they lead.
  const drawRow = row => el("tr", { id: rowID(row[0].Link || row[0].Text) },
    ...row.map((c, i) => el("td", { class: kinds[i] }, cell(c))));
  return el("div", { class: "scroll", id: `${id}/rows` }, el("table", {},
    el("thead", {}, el("tr", {}, ...kinds.map((kind, i) => drawHead(table, i, kind)))),
    el("tbody", {}, ...table.Rows.map(drawRow))));
}

// drawTable returns the elements of a Table in the section with an id.
export function drawTable(table, id) {
  const view = table.View;
  if (!view?.Total) return [table.Rows ? drawRows(table, id) : el("p", { class: "note" }, table.Empty)];
  const top = [view.Problem && el("p", { class: "partial" }, view.Problem), drawFilters(view)];
  if (table.Rows) return [...top, drawRows(table, id), drawPager(view)];
  const showAll = viewLink(view, { filter: "", state: "" }, {}, words.showAll);
  return [...top, el("p", { class: "note" }, `${words.noMatch(view.Total)} `, showAll)];
}
