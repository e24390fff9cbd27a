// The content of the file.
//
// A node is a group, a topic or a subtopic. A record stands for one or more documents that have the
// same leaves, period and classes. The first records are the points: single documents that can be
// read. The first points are the dots of the map.

const content = JSON.parse(document.getElementById("content").textContent);
const { nodes, points, periods, classes, outcome } = content;
const ownLevel = content.levels.findIndex(({ noun }) => noun === "topic");
const everyPoint = Array.from(points.row.keys());
const everyDot = Array.from(points.x.keys());

async function unpack({ type, data }) {
  const letters = atob(data);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new window[type](await new Response(stream).arrayBuffer());
}

// Record r has the values from starts[r] up to starts[r + 1].
async function unpackLists({ lengths, values }) {
  const sizes = await unpack(lengths);
  const starts = new Uint32Array(sizes.length + 1);
  for (let at = 0; at < sizes.length; at++) starts[at + 1] = starts[at] + sizes[at];
  return { starts, values: await unpack(values) };
}

const records = {};
for (const [name, column] of Object.entries(content.records)) {
  records[name] = await (column.lengths ? unpackLists(column) : unpack(column));
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const listOf = ({ starts, values }, record) => values.subarray(starts[record], starts[record + 1]);

function listHas({ starts, values }, record, test) {
  for (let at = starts[record]; at < starts[record + 1]; at++) if (test(values[at])) return true;
  return false;
}

const outliers = nodes[0];
const root = { key: "all", kind: "All topics", name: "All documents", color: "#7c8698" };
nodes.push(Object.assign(root, { words: [], notes: {} }));
nodes.forEach((node, index) => Object.assign(node, { index, children: [] }));

// From coarse to fine.
const levels = content.levels.map(({ noun, nodeOfLeaf }) => {
  const ofLeaf = nodeOfLeaf.map((index) => nodes[index]);
  return { noun, ofLeaf, nodes: [...new Set(ofLeaf)].filter((node) => node !== outliers) };
});

// The nodes that hold each leaf, from the root down. A node that does not split spans levels.
const pathOfLeaf = levels[0].ofLeaf.map((_, leaf) => {
  const path = [root];
  levels.forEach(({ ofLeaf }, level) => {
    const node = ofLeaf[leaf];
    if (!node.parent) {
      Object.assign(node, { parent: path.at(-1), firstLevel: level });
      node.parent.children.push(node);
    }
    node.lastLevel = level;
    if (node !== path.at(-1)) path.push(node);
  });
  return path;
});

const ancestorsOf = (node) =>
  node.parent && node.parent !== root ? [...ancestorsOf(node.parent), node.parent] : [];

// A test of whether a record is in any of these nodes.
function memberTest(...members) {
  const wanted = new Set(members);
  const isInside = pathOfLeaf.map((path) => path.some((node) => wanted.has(node)));
  const test = (leaf) => isInside[leaf];
  return (record) => listHas(records.leaves, record, test);
}

// The point's main leaf, or else a leaf of the node that it mentions.
function leafWithin(node, point) {
  const main = points.leaf[point];
  const isInside = (leaf) => pathOfLeaf[leaf].includes(node);
  return !node || isInside(main) ? main : (listOf(records.leaves, point).find(isInside) ?? main);
}

const topicsOf = (point) => [
  ...new Set(Array.from(listOf(records.leaves, point), (leaf) => levels[ownLevel].ofLeaf[leaf])),
];

const classNamesOf = (point) =>
  classes ? Array.from(listOf(records.classes, point), (at) => classes[at]) : [];
