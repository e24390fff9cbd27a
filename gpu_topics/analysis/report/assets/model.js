// The content, and questions about it. A node is a topic at any level; node 0 holds the outliers.
"use strict";

const content = JSON.parse(document.getElementById("content").textContent);
const { nodes, points, periods, ownLevel, isSample } = content;
const outliers = nodes[0];
const everyPoint = Array.from(points.x.keys());

// From coarse to fine.
const levels = content.nodeOfLeaf.map((positions) => {
  const ofLeaf = positions.map((position) => nodes[position]);
  const members = [...new Set(ofLeaf)].filter((node) => node !== outliers);
  return { ofLeaf, nodes: members, nodeOf: (point) => ofLeaf[points.leaf[point]] };
});

for (const node of nodes) Object.assign(node, { children: [], levels: [], shown: 0 });
levels.forEach((level, depth) => {
  level.ofLeaf.forEach((node, leaf) => {
    if (node.levels.includes(depth)) return;
    if (depth && !node.levels.length) {
      node.parent = levels[depth - 1].ofLeaf[leaf];
      node.parent.children.push(node);
    }
    node.levels.push(depth);
  });
  for (const point of everyPoint) {
    const node = level.nodeOf(point);
    if (node.levels[0] === depth) node.shown++;
  }
});

function pointsIn(node, among) {
  const level = levels[node.levels[0]];
  return among.filter((point) => level.nodeOf(point) === node);
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

// A topic's share of the documents in each period; null for a period with none.
function shares(node) {
  return node.periods.map((count, at) => (periods.totals[at] ? count / periods.totals[at] : null));
}

// The points whose text, and the nodes whose name or words, hold every word of the query.
function search(query) {
  const words = query.split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const patterns = literals.map((literal) => new RegExp(literal, "i"));
  const holds = (text) => patterns.every((pattern) => pattern.test(text));
  const named = new Set(nodes.filter((node) => holds([node.name, ...node.words].join(" "))));
  const isFound = points.text
    ? (point) => holds(points.text[point])
    : (point) => named.has(levels[state.level].nodeOf(point));
  const found = everyPoint.filter(isFound);
  const counts = new Map();
  for (const point of found) {
    for (let node = levels.at(-1).nodeOf(point); node; node = node.parent) {
      counts.set(node, (counts.get(node) ?? 0) + 1);
    }
  }
  return { points: found, counts, named, pattern: new RegExp(`(${literals.join("|")})`, "i") };
}

// What the reader has chosen. `point` is a document that was clicked on the map.
const state = { level: ownLevel, node: null, point: null, found: null };
