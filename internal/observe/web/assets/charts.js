// Graphs, timelines and bars.
import { cell, el, percent } from "./dom.js";

function drawNode(node, id) {
  const attributes = { id, class: `node ${node.Badge.Tone}`, "data-id": node.ID, "data-parents": node.Parents?.join(" ") };
  const drawLine = line => el("div", {}, cell({ ...line, Hint: null }), el("small", {}, line.Hint));
  return el("div", attributes, el("div", {}, cell(node.Title), cell(node.Badge)), ...(node.Lines ?? []).map(drawLine));
}

// drawGraph puts each node one column after its last parent.
export function drawGraph(nodes, sectionID) {
  const depths = new Map(), columns = [];
  for (const node of nodes) {
    const depth = Math.max(0, ...(node.Parents ?? []).map(id => (depths.get(id) ?? -1) + 1));
    depths.set(node.ID, depth);
    columns[depth] ??= el("div", {});
    columns[depth].append(drawNode(node, `${sectionID}/node/${node.ID}`));
  }
  return el("div", { class: "scroll" }, el("div", { class: "graph" }, el("svg", { "aria-hidden": true }), ...columns));
}

// drawEdges joins the nodes, once they have their places.
export function drawEdges() {
  for (const graph of document.querySelectorAll(".graph")) {
    const edges = [...graph.querySelectorAll("[data-parents]")].flatMap(to => to.dataset.parents.split(" ").map(id => {
      const from = graph.querySelector(`[data-id="${id}"]`);
      if (!from) return "";
      const [x1, y1] = [from.offsetLeft + from.offsetWidth, from.offsetTop + from.offsetHeight / 2];
      const [x2, y2] = [to.offsetLeft, to.offsetTop + to.offsetHeight / 2];
      return `M${x1} ${y1}C${x1 + 28} ${y1} ${x2 - 28} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`;
    }));
    graph.firstChild.replaceChildren(el("path", { d: edges.join("") }));
  }
}

function drawSpan({ From, To, Tone, Hint }, y, height) {
  const width = percent(Math.max(To - From, 0.002));
  return el("rect", { x: percent(From), width, y: y + 1, height: height - 2, class: Tone }, el("title", {}, Hint));
}

export function drawTimeline({ Groups, Ticks }, label) {
  const rows = Groups.flatMap(({ Label, Lanes }) => {
    const height = Math.max(3, Math.min(18, 120 / Lanes.length));
    const spans = Lanes.flatMap((lane, i) => lane.map(span => drawSpan(span, i * height, height)));
    const attributes = { height: Lanes.length * height, role: "img", "aria-label": `${label} of ${Label}` };
    return [el("span", {}, Label), el("svg", attributes, ...spans)];
  });
  const ticks = el("div", { class: "ticks" }, ...Ticks.map(tick => el("span", {}, tick)));
  return el("div", { class: "timeline" }, ...rows, el("span", {}), ticks);
}

export function drawBars(bars, label) {
  const tallest = Math.max(1, ...bars.map(bar => bar.Value));
  const step = 1 / bars.length;
  return el("svg", { class: "bars", role: "img", "aria-label": label }, ...bars.map((bar, i) => {
    const height = Math.max(bar.Value / tallest, 0.02);
    const place = { x: percent(i * step), width: percent(0.85 * step), y: percent(1 - height), height: percent(height) };
    return el("rect", { ...place, class: bar.Tone }, el("title", {}, bar.Text));
  }));
}
