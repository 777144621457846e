// Building blocks. Users' text only ever becomes a text node, or passes through `plain` on its way into a chart.

const byId = (id) => document.getElementById(id);
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`);

function shorten(text, length) {
  const characters = [...text];
  return characters.length > length
    ? characters
        .slice(0, length - 1)
        .join("")
        .replace(/[, ]*$/, "…")
    : text;
}

// Plotly reads tags and entities in its text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function wrapped(text, width) {
  const lines = text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{1,${width + 8}}`, "gu")) ?? [];
  return lines.map(plain).join("<br>");
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

function nodeLink(node) {
  const properties = { className: "dot", style: `--colour: ${node.colour}`, title: node.label };
  const label = element("bdi", {}, node.label);
  if (node.children) return element("span", properties, label, ` (${counted(node.members.length, "cluster")})`);
  return element("a", { ...properties, href: `#${node.key}` }, label);
}

function draw(id, traces, layout) {
  const axis = {
    gridcolor: theme("line"),
    linecolor: theme("line"),
    zeroline: false,
    fixedrange: true,
    automargin: true,
  };
  const family = getComputedStyle(document.body).fontFamily;
  const common = {
    paper_bgcolor: theme("card"),
    plot_bgcolor: theme("card"),
    font: { family, color: theme("soft"), size: 12 },
    hoverlabel: {
      bgcolor: theme("card"),
      bordercolor: theme("soft"),
      align: "left",
      font: { family, color: theme("ink") },
    },
    margin: { l: 0, r: 0, t: 4, b: 0 },
    showlegend: false,
    dragmode: false,
  };
  const axes = { xaxis: { ...axis, ...layout.xaxis }, yaxis: { ...axis, ...layout.yaxis } };
  const config = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
  return Plotly.react(id, traces, { ...common, ...layout, ...axes }, config);
}
