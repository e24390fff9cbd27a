// The map's labels: the table's level, and children in a lighter style. None covers another.

const FINER_ZOOM = 2; // from here on, children are labelled too
const SPLIT_RADIUS = 65; // pixels, if their parent is as wide as this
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

function wrapLabel(label) {
  const lines = [];
  for (let word of label.split(/\s+/)) {
    if (widthOf(word) > 2 * LINE_WIDTH) word = `${[...word].slice(0, 16).join("")}…`;
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length && widthOf(joined) <= LINE_WIDTH) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  if (lines.length > 4) lines.splice(3, Infinity, `${lines[3]}…`);
  return {
    text: lines.join("\n"),
    width: Math.max(...lines.map(widthOf)),
    height: 1.15 * lines.length,
  };
}

// The most important first.
function nodesToLabel(lens) {
  const { node: chosen, level } = view;
  if (chosen && chosen !== root) return bySelectedSize([chosen, ...chosen.children]);
  const tops = bySelectedSize(levels[level].nodes);
  const isWide = (node) => lens.zoom >= FINER_ZOOM && node.place?.[2] * lens.scale > SPLIT_RADIUS;
  return [...tops, ...bySelectedSize(tops.filter(isWide).flatMap((node) => node.children))];
}

const isFiner = (node) => node !== view.node && node.firstLevel > view.level;

// A search leaves few dots, so each label moves to the nearest of its own.
const placesAmong = remember(({ found, points: members }) => {
  if (!found) return new Map(nodes.map((node) => [node, node.place]));
  const places = new Map();
  for (const point of members.filter(isDot)) {
    const [x, y] = [points.x[point], points.y[point]];
    for (const node of pathOfLeaf[points.leaf[point]].slice(1)) {
      const gap = Math.hypot(x - node.place[0], y - node.place[1]);
      if (gap < (places.get(node)?.[2] ?? Infinity)) places.set(node, [x, y, gap]);
    }
  }
  return places;
});

function placeLabels(lens) {
  const { size: sizeOf } = selection().matched;
  const places = placesAmong(selection());
  const visible = nodesToLabel(lens)
    .filter((node) => places.get(node) && node !== outliers)
    .map((node) => ({
      node,
      x: lens.screenX(places.get(node)[0]),
      y: lens.screenY(places.get(node)[1]),
    }))
    .filter(({ x, y }) => x > 0 && x < lens.width && y > 0 && y < lens.height);
  const largest = Math.max(...visible.map(({ node }) => sizeOf(node)));
  const taken = [byId("zoom"), byId("ring")].filter((other) => !other.hidden).map(boxOf);
  const boxes = [];
  for (const { node, x, y } of visible) {
    node.label ??= wrapLabel(node.name);
    const size = isFiner(node) ? 11.5 : 11 + 3.5 * Math.sqrt(sizeOf(node) / largest);
    const reachX = (size * node.label.width) / 2 + GAP;
    const reachY = (size * node.label.height) / 2 + GAP;
    const inside = (at, reach, room) => Math.min(Math.max(at, reach), room - reach);
    const lift = selection().found ? reachY : 0; // off its dot, which may be the only one
    const free = SHIFTS.map(([right, down]) => ({
      node,
      size,
      reachX,
      reachY,
      x: inside(x + right * reachX, reachX, lens.width),
      y: inside(y - lift + down * reachY, reachY, lens.height),
    })).find(
      (box) => ![taken, boxes].some((others) => others.some((other) => overlap(box, other))),
    );
    if (free) boxes.push(free);
  }
  return boxes;
}

function drawLabels(lens) {
  labelBoxes = placeLabels(lens);
  const labels = labelBoxes.map(({ node, size, x, y }) => {
    const color = currentScale() ? "var(--ink)" : colorOf(node);
    const style = `left: ${x}px; top: ${y}px; font-size: ${size}px; --color: ${color}`;
    return element(isFiner(node) ? "span.finer" : "span", { style, dir: "auto" }, node.label.text);
  });
  refill(byId("labels"), labels);
}

function boxOf({ offsetLeft, offsetTop, offsetWidth, offsetHeight }) {
  const [reachX, reachY] = [offsetWidth / 2, offsetHeight / 2];
  return { x: offsetLeft + reachX, y: offsetTop + reachY, reachX, reachY };
}

function overlap(a, b) {
  return Math.abs(a.x - b.x) < a.reachX + b.reachX && Math.abs(a.y - b.y) < a.reachY + b.reachY;
}

// Labels let the pointer through to the map, which asks here what a click has hit.
function labelAt({ x, y }) {
  return labelBoxes.find((box) => overlap(box, { x, y, reachX: -GAP, reachY: -GAP }))?.node;
}
