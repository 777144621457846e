// The hierarchy as a treemap.

function setUpTreemap() {
  const branches = walk(root).filter((node) => node.children);
  const option = (node) => element("option", { value: node.key }, "\u2003".repeat(ancestors(node).length) + node.label);
  byId("branch").append(...branches.map(option));
  byId("branch").hidden = branches.length === 1;
  byId("branch").onchange = (event) => zoomTo(nodes.get(event.target.value));
  drawTreemap();
  byId("treemap").on("plotly_treemapclick", ({ points: [point] }) => {
    const node = nodes.get(point.id) ?? root;
    if (!node.children) select(node);
    else zoomTo(node.key === state.branch ? (node.parent ?? root) : node);
    return false; // instead of Plotly's own zoom, which would also fill the chart with one cluster
  });
}

function zoomTo(branch) {
  state.branch = byId("branch").value = branch.key;
  drawTreemap();
}

function revealBranch(branch) {
  closeDetail();
  zoomTo(branch);
  byId("overview").scrollIntoView();
}

// As many levels as leave most tiles large enough for their names.
function treemapDepth(top, area) {
  let [depth, level] = [2, top.children];
  while (level.some((node) => node.children) && depth < 4) {
    level = level.flatMap((node) => node.children ?? [node]);
    if (area / level.length < 5000) break;
    depth += 1;
  }
  return depth;
}

function drawTreemap() {
  const [shown, top] = [walk(root), nodes.get(state.branch)];
  const { clientWidth: width, clientHeight: height } = byId("treemap");
  const depth = treemapDepth(top, width * height);
  const isFrame = (node) => node.children && ancestors(node).length - ancestors(top).length < depth - 1;
  const faded = (node) => !node.members.some((cluster) => state.matching.has(cluster));
  const dark = matchMedia("screen and (prefers-color-scheme: dark)").matches;
  const frame = (node) => (node === root ? theme("page") : oklch(dark ? 0.33 : 0.94, 0.035, node.hue));
  const side = (node) => Math.sqrt((width * height * node.size) / top.size);
  const size = (node) => counted(node.size, "document") + (node.children ? ` in ${counted(node.members.length, "cluster")}` : "");
  const tile = (node) => {
    const lines = wrapped(node.label, Math.max(9, Math.round(side(node) / 10))).split("<br>");
    return [...lines, node.children ? `${node.members.length} clusters ›` : number(node.size)].slice(0, Math.max(1, side(node) / 24));
  };
  const trace = {
    type: "treemap",
    ids: shown.map((node) => node.key),
    parents: shown.map((node) => node.parent?.key ?? ""),
    values: shown.map((node) => node.size),
    labels: shown.map((node) => (isFrame(node) ? plain(shorten(node.label, Math.round(side(node) / 7))) : tile(node).join("<br>"))),
    hovertext: shown.map((node) => `<b>${wrapped(node.label, 40)}</b><br>${size(node)}`),
    textinfo: "label",
    hoverinfo: "text",
    branchvalues: "total",
    level: top.key,
    maxdepth: depth,
    pathbar: { visible: false },
    tiling: { pad: 2 },
    textfont: { size: 12, color: shown.map((node) => (isFrame(node) || faded(node) ? theme("ink") : "#11151d")) },
    marker: {
      colors: shown.map((node) => (isFrame(node) ? frame(node) : faded(node) ? theme("faded") : node.colour)),
      line: {
        color: shown.map((node) => theme(node === state.selected ? "ink" : "card")),
        width: shown.map((node) => (node === state.selected ? 2.5 : 0)),
      },
      pad: { t: 22, l: 3, r: 3, b: 3 },
      cornerradius: 4,
    },
  };
  draw("treemap", [trace], { uniformtext: { minsize: 10, mode: "hide" } });
}
