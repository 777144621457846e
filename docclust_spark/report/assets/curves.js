// How the run went: the scores behind an automatic k, and convergence.

function curve(records, x, y, hovertemplate, colour = "accent") {
  return {
    mode: "lines+markers",
    x: records.map((record) => record[x]),
    y: records.map((record) => record[y]),
    line: { color: theme(colour) },
    hovertemplate: `${hovertemplate}<extra></extra>`,
  };
}

function drawCandidates() {
  const tried = data.candidates.map((candidate) => candidate.k);
  const marked = data.candidates.filter((candidate) => candidate.chosen);
  draw("candidates", [curve(data.candidates, "k", "score", "%{x} clusters: %{y:.4~g}")], {
    xaxis: { type: "log", tickvals: tried, title: { text: "clusters" } },
    yaxis: { title: { text: "score" } },
    annotations: marked.map(({ k, score }) => ({ x: Math.log10(k), y: score, text: `chosen: ${k}`, ax: 0, ay: 36, arrowcolor: theme("soft") })),
  });
}

function drawConvergence() {
  // The first pass places every document, which is no move.
  const moved = curve(data.history.slice(1), "iteration", "moved", "pass %{x}: %{y:,} moved");
  const score = { ...curve(data.history, "iteration", "score", "pass %{x}: score %{y:.4f}", "soft"), yaxis: "y2" };
  draw("convergence", [moved, score], {
    xaxis: { title: { text: "pass" }, dtick: Math.ceil(data.history.length / 10), showgrid: false },
    yaxis: { title: { text: "moved", font: { color: theme("accent") } }, rangemode: "tozero" },
    yaxis2: { title: { text: "score" }, overlaying: "y", side: "right", showgrid: false, fixedrange: true, automargin: true, tickmode: "auto" },
  });
}
