// The clusters, their hierarchy and colours, and what the reader has chosen.

const data = JSON.parse(document.getElementById("data").textContent);
const clusters = new Map(data.clusters.map((cluster) => [cluster.id, cluster]));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const total = sum(data.clusters.map((cluster) => cluster.size));
const state = { selected: data.clusters[0], matching: new Set(data.clusters), branch: "all" };

// A node of the hierarchy is a cluster, or a branch with children. `members` are the clusters under it.
const root = { key: "all", label: "All clusters", size: total, children: [], members: data.clusters };
const nodes = new Map([[root.key, root]]);
for (const cluster of data.clusters) {
  let parent = root;
  for (const id of cluster.branches) {
    const key = `branch-${id}`;
    if (!nodes.has(key)) {
      nodes.set(key, { key, label: data.branches[id], size: 0, parent, children: [], members: [] });
      parent.children.push(nodes.get(key));
    }
    parent = nodes.get(key);
    parent.size += cluster.size;
    parent.members.push(cluster);
  }
  Object.assign(cluster, { key: `cluster-${cluster.id}`, parent, members: [cluster] });
  nodes.set(cluster.key, cluster);
  parent.children.push(cluster);
}

const ancestors = (node) => (node.parent ? [...ancestors(node.parent), node.parent] : []);
const walk = (node) => [node, ...(node.children ?? []).flatMap(walk)];

// OKLCH to sRGB (Ottosson, 2020). Equal lightness looks equal, so dark text reads on every hue.
function oklch(lightness, chroma, degrees) {
  const [a, b] = [Math.cos, Math.sin].map((wave) => chroma * wave((degrees * Math.PI) / 180));
  const cones = [0.3963 * a + 0.2158 * b, -0.1056 * a - 0.0639 * b, -0.0895 * a - 1.2915 * b];
  const rows = [
    [4.0767, -3.3077, 0.231],
    [-1.2684, 2.6098, -0.3413],
    [-0.0042, -0.7034, 1.7076],
  ];
  const linear = rows.map((row) => sum(row.map((weight, i) => weight * (lightness + cones[i]) ** 3)));
  return `rgb(${linear.map((value) => Math.round(255 * Math.min(Math.max(value, 0), 1) ** (1 / 2.2)))})`;
}

// Each node shares its range of hues among its children, so related clusters have related colours.
function paint(node, hue, range, rank) {
  node.colour = oklch([0.75, 0.83, 0.68][rank % 3], [0.13, 0.11, 0.13][rank % 3], hue + range / 2);
  node.hue = hue + range / 2;
  node.children?.sort((a, b) => b.size - a.size);
  const weights = (node.children ?? []).map((child) => Math.sqrt(child.members.length));
  node.children?.forEach((child, i) => {
    const share = range / sum(weights);
    paint(child, hue + share * sum(weights.slice(0, i)), share * weights[i], node === root ? 0 : i);
  });
}
paint(root, 215, 360, 0);

// The matching clusters if there are at most `limit`, or else the finest branches that stay within it.
function groups(limit) {
  const matches = (node) => node.members.some((cluster) => state.matching.has(cluster));
  const open = (node) => node.children?.filter(matches) ?? [node];
  let found = open(root);
  while (found.some((node) => node.children) && found.flatMap(open).length <= limit) found = found.flatMap(open);
  return found.map((node) => ({ ...node, members: node.members.filter((cluster) => state.matching.has(cluster)) }));
}

// `counts` maps a cluster's id to one count for each column.
function groupCounts(group, counts, width) {
  return Array.from({ length: width }, (_, i) => sum(group.members.map((cluster) => counts[cluster.id]?.[i] ?? 0)));
}

function select(cluster) {
  if (location.hash === `#${cluster.key}`) showLinked();
  else location.hash = cluster.key;
}
