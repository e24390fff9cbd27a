// The map: a dot for each document, on a canvas.

const FRAME_RADII = 1.3; // a chosen node's radius holds three quarters of its dots
const CLOSEST_FRAME = 10; // times the scale of the whole map
const ZOOM_RANGE = [0.25, 400]; // likewise
const MARGIN = 30; // pixels between an opened document and the edge
const DOTS_PER_LAYER = 2000; // colours take turns, so that none buries the others
const canvas = byId("map");

const isDot = (point) => point < everyDot.length;

const wholeExtent = [points.x, points.y].map((all) => {
  const values = Int32Array.from(all).sort();
  return [values[0], values.at(-1)];
});

function extentOf(node) {
  if (!node?.place || node === outliers) return wholeExtent;
  const [x, y, radius] = node.place;
  return [x, y].map((middle) => [middle - FRAME_RADII * radius, middle + FRAME_RADII * radius]);
}

function frame([[left, right], [bottom, top]], largestScale = Infinity) {
  const scale = Math.min(
    (0.88 * canvas.clientWidth) / (right - left || 1),
    (0.88 * canvas.clientHeight) / (top - bottom || 1),
    largestScale,
  );
  return { x: (left + right) / 2, y: (bottom + top) / 2, scale };
}

// The camera, with what follows from it and from the size of the canvas.
function currentLens() {
  const wholeScale = frame(wholeExtent).scale;
  const { x, y, scale } = view.camera ?? frame(extentOf(view.node), CLOSEST_FRAME * wholeScale);
  const { clientWidth: width, clientHeight: height } = canvas;
  const screenX = (mapX) => width / 2 + (mapX - x) * scale;
  const screenY = (mapY) => height / 2 - (mapY - y) * scale;
  const locate = (point) => ({ x: screenX(points.x[point]), y: screenY(points.y[point]) });
  return { x, y, scale, width, height, zoom: scale / wholeScale, screenX, screenY, locate };
}

function panBy(right, down) {
  const { x, y, scale } = currentLens();
  moveCamera({ x: x - right / scale, y: y + down / scale, scale });
}

// What lies at the pixel `about` stays there.
function zoomBy(wanted, about) {
  const { x, y, scale, width, height, zoom } = currentLens();
  const factor = Math.max(ZOOM_RANGE[0], Math.min(ZOOM_RANGE[1], zoom * wanted)) / zoom;
  const shift = about ? (1 - 1 / factor) / scale : 0;
  moveCamera({
    x: x + ((about?.x ?? 0) - width / 2) * shift,
    y: y - ((about?.y ?? 0) - height / 2) * shift,
    scale: scale * factor,
  });
}

// Pans until the document's dot is as near to the pixel `wanted` as the canvas allows.
function keepInView(point, wanted) {
  if (!isDot(point)) return;
  const { width, height, locate } = currentLens();
  const now = locate(point);
  const inside = (at, room) => Math.max(MARGIN, Math.min(room - MARGIN, at));
  const [x, y] = [inside((wanted ?? now).x, width), inside((wanted ?? now).y, height)];
  if (x !== now.x || y !== now.y) panBy(x - now.x, y - now.y);
}

// Dots grow as fewer are in view.
function dotRadius({ zoom, width, height }, count = everyDot.length) {
  const room = (Math.min(width, height) / 700) ** 0.5;
  return Math.min(4, Math.max(0.8, 21 * room * Math.sqrt(zoom) * count ** -0.27));
}

const colorLayers = remember((members) => {
  const readColor = dotColorReader();
  const layers = [];
  for (let start = 0; start < members.length; start += DOTS_PER_LAYER) {
    const part = members.slice(start, start + DOTS_PER_LAYER).filter(isDot);
    layers.push(...Map.groupBy(part, readColor));
  }
  return layers.reverse(); // the typical documents end on top
});

function paintDots(pen, { screenX, screenY, width, height }, members, color, radius) {
  pen.fillStyle = color;
  for (const point of members) {
    const x = screenX(points.x[point]);
    const y = screenY(points.y[point]);
    if (x < -radius || y < -radius || x > width + radius || y > height + radius) continue;
    if (radius < 1.5) {
      pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius); // far quicker, and looks alike
    } else {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

function drawMap() {
  const lens = currentLens();
  const members = selectedPoints();
  canvas.width = lens.width * devicePixelRatio;
  canvas.height = lens.height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const radius = dotRadius(lens);
  if (members.length < everyPoint.length) paintDots(pen, lens, everyDot, groundColor(), radius);
  pen.globalAlpha = 0.8;
  const ownRadius = Math.max(radius, Math.min(3, dotRadius(lens, members.length)));
  const layers = colorLayers(members, view.level, view.coloring, darkScheme.matches);
  for (const [color, layer] of layers) paintDots(pen, lens, layer, color, ownRadius);

  const ring = byId("ring");
  ring.hidden = view.point === null || !isDot(view.point);
  if (!ring.hidden) {
    const { x, y } = lens.locate(view.point);
    ring.style = `left: ${x}px; top: ${y}px`;
  }
  drawLabels(lens);
}

let pendingFrame;
function drawMapSoon() {
  cancelAnimationFrame(pendingFrame);
  pendingFrame = requestAnimationFrame(drawMap);
}
