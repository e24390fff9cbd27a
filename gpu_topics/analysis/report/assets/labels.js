// The map's labels: finer topics as there is room for them, and never one over another.

const SPLIT_RADIUS = 65; // pixels; a topic wider than this gives way to its children
const OVERVIEW_TOPICS = 60; // a model with no more shows its own topics from the start
const LINE_WIDTH = 9; // in em
const GAP = 4;
// Places tried in turn, in half labels from a topic's centre.
const SHIFTS = [
  [0, 0],
  [0, -0.7],
  [0, 0.7],
  [-0.6, 0],
  [0.6, 0],
  [0, -1.4],
  [0, 1.4],
];

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 100px ${getComputedStyle(document.body).fontFamily}`;
const widthOf = (text) => ruler.measureText(text).width / 100;
let labelBoxes = [];

function wrapped(label) {
  const lines = [];
  for (let word of label.split(/\s+/)) {
    if (widthOf(word) > 2 * LINE_WIDTH) word = `${[...word].slice(0, 16).join("")}…`;
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length && widthOf(joined) <= LINE_WIDTH) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  if (lines.length > 3) lines.splice(2, Infinity, `${lines[2]}…`);
  return {
    text: lines.join("\n"),
    width: Math.max(...lines.map(widthOf)),
    height: 1.15 * lines.length,
  };
}

function nodesToLabel(view) {
  const { level, node: chosen, found } = state;
  const opens = (node) => {
    if (!node.children.length) return false;
    const isWide = node.place[2] * view.scale > SPLIT_RADIUS;
    const isCoarser = node.levels.at(-1) < level;
    if (isCoarser) return isWide || Boolean(found) || levels[level].nodes.length <= OVERVIEW_TOPICS;
    return isWide && view.zoom > 1.3;
  };
  const expand = (node) => (opens(node) ? node.children.flatMap(expand) : [node]);
  const weight = (node) => (found ? (found.counts.get(node) ?? 0) : node.size);
  const roots = chosen ? [chosen] : levels[0].nodes;
  return roots
    .flatMap(expand)
    .filter((node) => node.shown && weight(node) && node !== outliers)
    .sort((a, b) => weight(b) - weight(a));
}

function drawLabels(view) {
  const visible = nodesToLabel(view)
    .map((node) => ({ node, ...view.toScreen(...node.place) }))
    .filter(({ x, y }) => x > 0 && x < view.width && y > 0 && y < view.height);
  const largest = Math.max(...visible.map(({ node }) => node.size));
  const bottom = view.height - byId("caption").offsetHeight;
  const panels = [byId("zoom"), byId("details")].filter((panel) => panel.offsetParent).map(boxOf);
  labelBoxes = [];
  for (const { node, x, y } of visible) {
    node.wrapped ??= wrapped(node.label);
    const size = 11 + 4 * Math.sqrt(node.size / largest);
    const reachX = (size * node.wrapped.width) / 2 + GAP;
    const reachY = (size * node.wrapped.height) / 2 + GAP;
    const inside = (at, reach, room) => Math.min(Math.max(at, reach), room - reach);
    const free = SHIFTS.map(([right, down]) => ({
      node,
      size,
      reachX,
      reachY,
      x: inside(x + right * reachX, reachX, view.width),
      y: inside(y + down * reachY, reachY, bottom),
    })).find((box) => ![...panels, ...labelBoxes].some((other) => overlap(box, other)));
    if (free) labelBoxes.push(free);
  }
  byId("labels").replaceChildren(
    ...labelBoxes.map(({ node, size, x, y }) => {
      const color = `color-mix(in oklab, ${colorOnMap(node)} 42%, #0c1018)`;
      const style = `left: ${x}px; top: ${y}px; font-size: ${size}px; color: ${color}`;
      return element("span", { style, dir: "auto" }, node.wrapped.text);
    }),
  );
}

// A subtopic's points have the colour of the topic that it is part of.
function colorOnMap(node) {
  return node.levels[0] > state.level ? colorOnMap(node.parent) : node.color;
}

function boxOf({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) {
  const [reachX, reachY] = [offsetWidth / 2, offsetHeight / 2];
  return { x: offsetLeft + reachX, y: offsetTop + reachY, reachX, reachY };
}

function overlap(a, b) {
  return Math.abs(a.x - b.x) < a.reachX + b.reachX && Math.abs(a.y - b.y) < a.reachY + b.reachY;
}

// Labels let the pointer through to the map, which asks here what a click has hit.
function labelAt(x, y) {
  return labelBoxes.find((box) => overlap(box, { x, y, reachX: -GAP, reachY: -GAP }))?.node;
}
