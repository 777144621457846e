// How the run went: the scores behind an automatic k, and convergence.

function drawCandidates() {
  const [tried, scores] = ["k", "score"].map((key) => data.candidates.map((candidate) => candidate[key]));
  const hovertemplate = "%{x} clusters: %{y:.4~g}<extra></extra>";
  const pointer = ({ k, score }) => ({
    x: Math.log10(k),
    y: score,
    text: `chosen: ${k}`,
    ax: 0,
    ay: 36,
    arrowcolor: theme("soft"),
  });
  draw(
    "candidates",
    [{ mode: "lines+markers", x: tried, y: scores, line: { color: theme("accent") }, hovertemplate }],
    {
      xaxis: { type: "log", tickvals: tried, title: { text: "clusters" } },
      yaxis: { title: { text: "score" } },
      annotations: data.candidates.filter((candidate) => candidate.chosen).map(pointer),
    },
  );
}

function drawConvergence() {
  const series = (name, colour) => {
    const passes = data.history.map((pass, i) => ({ ...pass, number: i + 1 })).filter((pass) => pass.over === name);
    return {
      type: "bar",
      name,
      x: passes.map((pass) => pass.number),
      y: passes.map((pass) => pass.share),
      hovertext: passes.map((pass) => `${counted(pass.moved, "document")} moved; mean score ${pass.score.toFixed(4)}`),
      hoverinfo: "text",
      marker: { color: theme(colour) },
    };
  };
  draw("convergence", [series("sample", "soft"), series("collection", "accent")], {
    barmode: "stack",
    showlegend: true,
    legend: { x: 1, xanchor: "right", traceorder: "normal" },
    xaxis: {
      title: { text: "pass" },
      dtick: Math.ceil(data.history.length / 10),
      range: [0.4, Math.max(data.history.length, 6) + 0.6],
    },
    yaxis: { tickformat: ".2~%", rangemode: "nonnegative" },
  });
}
