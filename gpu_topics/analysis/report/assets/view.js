// The view: all that the reader has chosen. It lives in the address, and the page is drawn from it.

const OUTCOME = -1; // as a measure; the other measures are positions among the classes
const ADDRESS_DELAY = 150; // ms; browsers limit how often a page may change its address
const nodeOfKey = new Map(nodes.map((node) => [node.key, node]));

// A field has a name in the address, and a value for when it is absent or cannot be read.
const field = (name, initial, read = String, write = String) => ({ name, initial, read, write });

function choiceField(name, initial, choices = []) {
  const read = (text) => (choices.includes(text) ? choices.indexOf(text) : null);
  return field(name, initial, read, (at) => choices[at]);
}

function readCamera(text) {
  const [x, y, scale] = text.split("_").map(Number);
  return Number.isFinite(x + y + scale) && scale > 0 ? { x, y, scale } : null;
}

const FIELDS = {
  level: choiceField(
    "level",
    0,
    levels.map(({ noun, nodes }) => (noun === "subtopic" ? `${nodes.length}` : `${noun}s`)),
  ),
  node: field(
    "topic",
    null,
    (key) => nodeOfKey.get(key),
    (node) => node.key,
  ),
  point: choiceField("row", null, points.row.map(String)),
  query: field("search", ""),
  from: choiceField("from", null, periods?.names),
  to: choiceField("to", null, periods?.names),
  class: choiceField("class", null, classes),
  measure: choiceField("compare", outcome ? OUTCOME : classes ? 0 : null, classes),
  coloring: field("colour", "topic"),
  sort: field("sort", ""), // a column's key, after "-" for a descending order
  open: field(
    "open",
    [],
    (keys) => keys.split("_").flatMap((key) => nodeOfKey.get(key) ?? []),
    (open) => open.map((node) => node.key).join("_"),
  ),
  // With no camera, the map frames the chosen node.
  camera: field("map", null, readCamera, ({ x, y, scale }) =>
    [x.toFixed(1), y.toFixed(1), scale.toPrecision(5)].join("_"),
  ),
};

// The chosen node always has a row in the table.
function reconcile(wanted) {
  const { node, open, from, to } = wanted;
  const level = Math.min(wanted.level, node?.lastLevel ?? Infinity);
  const above = node ? ancestorsOf(node).filter((other) => other.lastLevel >= level) : [];
  const point = node ? wanted.point : null;
  const range = from !== null && to !== null && from > to ? { from: to, to: from } : {};
  return { ...wanted, ...range, level, point, open: [...new Set([...open, ...above])] };
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const values = Object.entries(FIELDS).map(([key, { name, initial, read }]) => [
    key,
    (given.has(name) ? read(given.get(name)) : null) ?? initial,
  ]);
  return reconcile(Object.fromEntries(values));
}

// The address of a view. Fields that it lacks have their initial values.
function addressOf(shown) {
  const pairs = Object.entries(FIELDS)
    .filter(([key, { initial }]) => (shown[key] ?? initial) !== initial && shown[key].length !== 0)
    .map(([key, { name, write }]) => [name, write(shown[key])]);
  return `#${new URLSearchParams(pairs)}`;
}

let view = readAddress();
let pendingAddress;

function writeAddress(method) {
  clearTimeout(pendingAddress);
  history[method](null, "", location.href.split("#")[0] + addressOf(view));
}

// Changes the view. A step is a change that Back undoes.
function go(changes, { isStep = true } = {}) {
  const next = reconcile({ ...view, ...changes });
  const isNew = isStep && addressOf(next) !== addressOf(view);
  if (isNew) writeAddress("replaceState");
  view = next;
  writeAddress(isNew ? "pushState" : "replaceState");
  drawPage();
}

function moveCamera(camera) {
  view = { ...view, camera };
  clearTimeout(pendingAddress);
  pendingAddress = setTimeout(writeAddress, ADDRESS_DELAY, "replaceState");
  drawMapSoon();
}

// Opens a node's details, frames it on the map and, for a group, lists its topics.
function choose(node, changes = {}) {
  const open = node.lastLevel < ownLevel ? [...view.open, node] : view.open;
  go({ node, point: null, camera: null, open, ...changes });
  revealDetails();
}

addEventListener("popstate", () => {
  clearTimeout(pendingAddress);
  view = readAddress();
  drawPage();
});
