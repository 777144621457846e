// Wiring. The address holds the selected cluster, so links and the Back button work.

const views = [
  { id: "treemap", setUp: setUpTreemap, draw: drawTreemap, follows: ["filter", "selection"] },
  { id: "map", setUp: setUpMap, draw: drawMap, follows: ["filter", "selection"] },
  { id: "timeline", setUp: setUpTimeline, draw: drawTimeline, follows: ["filter"] },
  { id: "crosstab", draw: drawCrosstab, follows: ["filter"] },
  { id: "candidates", draw: drawCandidates, follows: [] },
  { id: "convergence", draw: drawConvergence, follows: [] },
].filter(({ id }) => byId(id));

// Each chart is drawn in a task of its own, after a pause, so that typing and clicking are answered first.
function redraw(change) {
  for (const chart of views.filter(({ follows }) => !change || follows.includes(change))) {
    clearTimeout(chart.timer);
    chart.timer = setTimeout(chart.draw, change === "selection" ? 30 : 150);
  }
}

const linked = () => clusters.get(Number(location.hash.match(/^#cluster-(\d+)$/)?.[1]));
const isNarrow = () => getComputedStyle(byId("detail")).position === "fixed";

function showLinked() {
  document.body.classList.toggle("reading", Boolean(linked()));
  if (!linked()) return;
  state.selected = linked();
  markRows();
  drawDetail();
  keepInView(state.selected);
  if (!ancestors(state.selected).includes(nodes.get(state.branch))) zoomTo(state.selected.parent);
  if (isNarrow() || document.activeElement === document.body) byId("detail").focus({ preventScroll: true });
  redraw("selection");
}

// On a narrow screen the panel covers the page.
function closeDetail() {
  if (!isNarrow()) return;
  history.replaceState(null, "", "#");
  document.body.classList.remove("reading");
  state.selected.row.querySelector("a").focus({ preventScroll: true });
}

byId("filter").oninput = (event) => {
  filterTable(event.target.value);
  markRows();
  redraw("filter");
};
byId("filter").onkeydown = (event) => {
  const first = tableBody.querySelector("tr:not([hidden]) a");
  if (event.key !== "Enter" || !first) return;
  event.preventDefault();
  first.focus();
  if (!isNarrow()) first.click();
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeDetail();
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  byId("filter").select();
});
byId("field")?.addEventListener("change", drawCrosstab);
addEventListener("hashchange", showLinked);
addEventListener("resize", () => redraw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw());

setUpTable();
state.selected = linked() ?? state.selected;
markRows();
drawDetail();
for (const chart of views) (chart.setUp ?? chart.draw)();
showLinked();
