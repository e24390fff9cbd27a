// What a mouse, a finger or a key does on the map.

const REACH = { mouse: 8, pen: 12, touch: 20 }; // pixels from which a dot can be hit
const SLOP = { mouse: 4, pen: 8, touch: 10 }; // pixels that a click may move
const KEY_STEP = 60;
const TOOLTIP_LETTERS = 320;
const pressed = new Map(); // the pixel of each pointer that is down
let press = null; // where a click began, until it becomes a drag

function pixelOf({ clientX, clientY }) {
  const corner = canvas.getBoundingClientRect();
  return { x: clientX - corner.x, y: clientY - corner.y };
}
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

function nearestDot(members, pixel, reach) {
  const { screenX, screenY } = currentLens();
  let [best, least] = [null, reach ** 2];
  for (const point of members) {
    const gap =
      (screenX(points.x[point]) - pixel.x) ** 2 + (screenY(points.y[point]) - pixel.y) ** 2;
    if (gap < least) [best, least] = [point, gap];
  }
  return best;
}

// The tooltip and a click both ask here, so they agree. A label yields to a dot that is hit squarely.
function targetAt(pixel, pointerType) {
  const labelled = labelAt(pixel);
  const reach = labelled ? dotRadius(currentLens()) + 1 : (REACH[pointerType] ?? REACH.mouse);
  const point =
    nearestDot(selectedPoints(), pixel, reach) ?? nearestDot(selection().points, pixel, reach);
  if (point === null) return labelled ? { node: labelled, point } : null;
  const level = Math.max(view.level, ownLevel, view.node?.firstLevel ?? 0);
  return { node: levels[level].ofLeaf[leafWithin(view.node, point)], point };
}

function showTooltip(target, pixel) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !target;
  canvas.style.cursor = target ? "pointer" : "";
  if (!target) return;
  const { node, point } = target;
  refill(
    tooltip,
    element("p.title", {}, dot(node), userText(node.name)),
    point !== null && points.text && markedText(point, node, TOOLTIP_LETTERS),
    element("p.facts", {}, point === null ? sizeText(node) : documentFacts(point)),
  );
  const corner = canvas.getBoundingClientRect();
  const beside = (at, size, room) => Math.max(4, at + size + 18 < room ? at + 14 : at - size - 14);
  tooltip.style.left = "0";
  tooltip.style.top = `${beside(corner.y + pixel.y, tooltip.offsetHeight, innerHeight)}px`;
  tooltip.style.left = `${beside(corner.x + pixel.x, tooltip.offsetWidth, innerWidth)}px`;
}

// The details take room from the map, which is panned so that the dot stays under the pointer.
function openTarget(target) {
  if (!target) return view.node && go({ node: null, camera: view.camera });
  const { node, point } = target;
  if (point === null) return choose(node);
  const { x, y, scale, locate } = currentLens();
  const [pixel, top] = [locate(point), byId("ground").offsetTop];
  openDocument(node, point, { camera: { x, y, scale } });
  keepInView(point, { x: pixel.x, y: pixel.y + top - byId("ground").offsetTop });
}

// One pointer pans. With two, the map also grows with the gap between them.
function drag(pointerId, pixel) {
  const before = pressed.get(pointerId);
  const other = [...pressed].find(([id]) => id !== pointerId)?.[1];
  pressed.set(pointerId, pixel);
  const share = other ? 0.5 : 1;
  panBy(share * (pixel.x - before.x), share * (pixel.y - before.y));
  if (!other) return;
  const middle = { x: (pixel.x + other.x) / 2, y: (pixel.y + other.y) / 2 };
  zoomBy((distance(pixel, other) || 1) / (distance(before, other) || 1), middle);
}

canvas.onpointerdown = (event) => {
  if (event.button) return;
  canvas.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, pixelOf(event));
  press = pressed.size === 1 ? pixelOf(event) : null;
};
canvas.onpointermove = (event) => {
  const { pointerId, pointerType } = event;
  const pixel = pixelOf(event);
  if (!pressed.has(pointerId)) return showTooltip(targetAt(pixel, pointerType), pixel);
  if (press && distance(press, pixel) <= (SLOP[pointerType] ?? SLOP.mouse)) return;
  press = null;
  showTooltip(null);
  drag(pointerId, pixel);
};
canvas.onpointerup = canvas.onpointercancel = ({ pointerId, pointerType, type }) => {
  const clicked = type === "pointerup" && press;
  press = null;
  pressed.delete(pointerId);
  showTooltip(null);
  if (clicked) openTarget(targetAt(clicked, pointerType));
};
// A tap is followed by a click, which would land on whatever the details have moved under it.
canvas.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
canvas.onpointerleave = () => showTooltip(null);
canvas.onwheel = (event) => {
  event.preventDefault();
  showTooltip(null);
  const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1); // Ctrl is a pinch
  zoomBy(Math.exp(-0.002 * pixels), pixelOf(event));
};
canvas.onkeydown = (event) => {
  const middle = { x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 };
  const action = {
    ArrowLeft: () => panBy(KEY_STEP, 0),
    ArrowRight: () => panBy(-KEY_STEP, 0),
    ArrowUp: () => panBy(0, KEY_STEP),
    ArrowDown: () => panBy(0, -KEY_STEP),
    "+": () => zoomBy(2),
    "=": () => zoomBy(2),
    "-": () => zoomBy(1 / 2),
    Enter: () => openTarget(targetAt(middle, "touch")),
  }[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
};
byId("zoom-in").onclick = () => zoomBy(2);
byId("zoom-out").onclick = () => zoomBy(1 / 2);
byId("zoom-reset").onclick = () => moveCamera(view.node ? frame(wholeExtent) : null);
