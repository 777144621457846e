// Cluster sizes over time, and by the values of a field. Both follow the filter.

const groupingNote = (shown) =>
  shown.some((group) => group.children) ? "Filter to see single clusters instead of groups." : "";

function drawTimeline() {
  const { starts, counts, period } = data.time;
  const shown = groups(20);
  const shares = byId("scale").value === "percent";
  const whole = groupCounts(root, counts, starts.length);
  const traces = shown.map((group) => {
    const sizes = groupCounts(group, counts, starts.length);
    const text = (size, i) =>
      `${counted(size, "document")}, ${percent(size / whole[i] || 0)} of the ${period} from ${starts[i]}`;
    return {
      type: "bar",
      x: starts,
      y: shares ? sizes.map((size, i) => size / whole[i] || 0) : sizes,
      hovertext: sizes.map((size, i) => `<b>${wrapped(group.label, 40)}</b><br>${text(size, i)}`),
      hoverinfo: "text",
      meta: group.key,
      marker: { color: group.colour, line: { width: 0 } },
    };
  });
  const tickformat =
    { day: "%b %-d<br>%Y", week: "%b %-d<br>%Y", month: "%b<br>%Y", quarter: "%b<br>%Y" }[period] ?? "%Y";
  const tickvals = starts.filter((_, i) => i % Math.ceil((70 * starts.length) / byId("timeline").clientWidth) === 0);
  draw("timeline", traces, {
    barmode: "stack",
    bargap: 0.12,
    hovermode: "closest",
    xaxis: { type: "date", tickformat, tickvals, showgrid: false },
    yaxis: { tickformat: shares ? "~%" : ",~f" },
  });
  byId("legend").replaceChildren(...shown.map((group) => element("li", {}, nodeLink(group))));
  byId("time-note").textContent = groupingNote(shown);
}

function setUpTimeline() {
  byId("scale").onchange = drawTimeline;
  drawTimeline();
  byId("timeline").on("plotly_click", ({ points: [point] }) => {
    const node = nodes.get(point.data.meta);
    if (node.children) revealBranch(node);
    else select(node);
  });
}

function drawCrosstab() {
  const { values, counts } = data.fields[byId("field").selectedIndex];
  const shown = groups(50);
  const rows = shown.map((group) => ({ group, sizes: groupCounts(group, counts, values.length) }));
  // Values in the order of the rows that have most of them, so that a close match shows as a diagonal.
  const peak = (column) => rows.reduce((best, row, i) => (row.sizes[column] > rows[best].sizes[column] ? i : best), 0);
  const order = values.map((_, column) => column).sort((a, b) => (values.length > 8 ? peak(a) - peak(b) : 0));
  const heads = order.map((i) => element("th", { scope: "col", title: values[i] }, element("span", {}, values[i])));
  const row = ({ group, sizes }) => {
    const cell = (i) => {
      const share = sizes[i] / sum(sizes) || 0;
      return element(
        "td",
        { style: `--share: ${share}`, title: `${values[i]}: ${percent(share)}` },
        sizes[i] && number(sizes[i]),
      );
    };
    return element("tr", {}, element("th", { scope: "row" }, nodeLink(group)), order.map(cell));
  };
  const head = element("thead", {}, element("tr", {}, element("th", {}), heads));
  byId("crosstab").className = values.length > 8 ? "many" : "";
  byId("crosstab").replaceChildren(head, element("tbody", {}, rows.map(row)));
  byId("field-note").textContent = groupingNote(shown);
}
