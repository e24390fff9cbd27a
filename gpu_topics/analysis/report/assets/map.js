// The map. Plotly draws the points and handles zoom and hover; it is given numbers, never text.

const SVG_POINTS = 4000;
const STRAYS = 0.04; // of a chosen topic's points may fall outside each edge of the view
const CLOSEST_FRAME = 10; // times the scale of the whole map
const map = byId("map");
const hasWebGl = Boolean(document.createElement("canvas").getContext("webgl"));
// Without WebGL each point is an element, so only the first are drawn. They cover every topic.
const drawLimit = hasWebGl ? Infinity : Math.max(SVG_POINTS, content.typicalPoints);
const drawnPoints = everyPoint.slice(0, drawLimit);
let ranges; // [[left, right], [bottom, top]]
let markerSize;
let hoveredPoint = null;

function currentView() {
  const [[left, right], [bottom, top]] = ranges;
  const { clientWidth: width, clientHeight: height } = map;
  const scale = width / (right - left);
  const toScreen = (x, y) => ({ x: (x - left) * scale, y: (height * (top - y)) / (top - bottom) });
  return { width, height, scale, toScreen, zoom: scale / frame(everyPoint, 0).scale };
}

const extents = new WeakMap();
function extent(members, trim) {
  if (!extents.has(members)) {
    const cut = Math.floor(trim * members.length);
    const sorted = [points.x, points.y].map((all) =>
      Int32Array.from(members, (at) => all[at]).sort(),
    );
    extents.set(
      members,
      sorted.map((values) => [values[cut], values.at(-1 - cut)]),
    );
  }
  return extents.get(members);
}

// The ranges that show these points, less a share of strays, clear of `covered` pixels on the right.
function frame(members, trim, covered = 0, largestScale = Infinity) {
  const [[left, right], [bottom, top]] = extent(members, trim);
  const { clientWidth: width, clientHeight: height } = map;
  const scale = Math.min(
    (0.88 * (width - covered)) / (right - left || 1),
    (0.86 * height) / (top - bottom || 1),
    largestScale,
  );
  const x = (left + right + covered / scale) / 2;
  const y = (bottom + top) / 2;
  const around = (center, pixels) => [center - pixels / scale / 2, center + pixels / scale / 2];
  return { scale, ranges: [around(x, width), around(y, height)] };
}

function frameChosen() {
  const panel = byId("details");
  const covered =
    panel.offsetParent && panel.offsetWidth < map.clientWidth * 0.6 ? panel.offsetWidth + 12 : 0;
  const all = frame(everyPoint, 0);
  const members = state.node?.shown && pointsIn(state.node, everyPoint);
  ranges = (members ? frame(members, STRAYS, covered, CLOSEST_FRAME * all.scale) : all).ranges;
}

function zoomBy(factor) {
  ranges = ranges.map(([low, high]) => {
    const inset = ((high - low) * (1 - 1 / factor)) / 2;
    return [low + inset, high - inset];
  });
  drawMap();
}

// Points grow as fewer are in view, in steps so that most zooms need no new traces.
function fittingSize(count) {
  const size = 46 * Math.sqrt(currentView().zoom) * count ** -0.27;
  return Math.min(8, Math.max(2, Math.round(size)));
}

// A trace for each colour, which draws far quicker than a colour for each point.
let tracePoints = [];
function traces() {
  const { level, node, point, found } = state;
  let active = found ? found.points : everyPoint;
  if (node) active = pointsIn(node, active);
  const isFiltered = active !== everyPoint;
  const byColor = new Map([[outliers.color, []]]);
  for (const member of active.slice(0, drawLimit)) {
    const { color } = levels[level].nodeOf(member);
    if (!byColor.has(color)) byColor.set(color, []);
    byColor.get(color).push(member);
  }
  markerSize = fittingSize(drawnPoints.length);
  const size = found ? Math.max(markerSize, Math.min(6, fittingSize(active.length))) : markerSize;
  const layers = [...byColor].map(([color, members]) => [members, { color, size, opacity: 0.75 }]);
  if (isFiltered) layers.unshift([drawnPoints, { color: "#dde1e7", size: markerSize }]);
  if (point !== null) layers.push([[point], { color: "#1b2230", size: 14, symbol: "circle-open" }]);
  tracePoints = layers.map(([members]) => members);
  return layers.map(([members, marker]) => ({
    type: hasWebGl ? "scattergl" : "scatter",
    mode: "markers",
    x: Float32Array.from(members, (member) => points.x[member]),
    y: Float32Array.from(members, (member) => points.y[member]),
    marker,
    hoverinfo: found && members === drawnPoints ? "skip" : "none",
  }));
}

function drawMap() {
  const [x, y] = ranges.map((range) => ({ visible: false, range: [...range] }));
  const layout = {
    xaxis: x,
    yaxis: y,
    width: map.clientWidth,
    height: map.clientHeight,
    margin: { l: 0, r: 0, t: 0, b: 0 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    dragmode: "pan",
    hovermode: "closest",
    hoverdistance: 8,
  };
  const config = { scrollZoom: true, displayModeBar: false, doubleClick: false, showTips: false };
  showTooltip(null);
  drawLabels(currentView());
  return Plotly.react(map, traces(), layout, config);
}

function showTooltip(point) {
  const tooltip = byId("tooltip");
  hoveredPoint = point;
  tooltip.hidden = point === null;
  if (point === null) return;
  const node = levels[state.level].nodeOf(point);
  const heading = element("p.muted", {}, dot(node), node.name);
  tooltip.replaceChildren(heading, ...(points.text ? [markedText(point, 320)] : []));
  const view = currentView();
  const { x, y } = view.toScreen(points.x[point], points.y[point]);
  const beside = (at, size, room) => Math.max(4, at + size + 18 < room ? at + 14 : at - size - 14);
  tooltip.style.left = "0";
  tooltip.style.top = `${beside(y, tooltip.offsetHeight, view.height)}px`;
  tooltip.style.left = `${beside(x, tooltip.offsetWidth, view.width)}px`;
}

function followRanges(change) {
  ranges = ["x", "y"].map((axis, at) =>
    ranges[at].map((old, end) => change[`${axis}axis.range[${end}]`] ?? old),
  );
  showTooltip(null);
  drawLabels(currentView());
}

async function startMap() {
  frameChosen();
  await drawMap();
  map.on("plotly_relayouting", followRanges);
  map.on("plotly_relayout", (change) => {
    followRanges(change);
    if (fittingSize(drawnPoints.length) !== markerSize) setTimeout(drawMap);
  });
  map.on("plotly_hover", ({ points: [hit] }) =>
    showTooltip(tracePoints[hit.curveNumber][hit.pointNumber]),
  );
  map.on("plotly_unhover", () => showTooltip(null));

  // Plotly reports clicks on points only, not those on labels or on empty ground.
  let press = null;
  map.addEventListener("pointerdown", ({ x, y }) => (press = { x, y, point: hoveredPoint }), true);
  addEventListener("pointerup", ({ x, y, button }) => {
    const start = press;
    press = null;
    if (!start || button || Math.hypot(x - start.x, y - start.y) > 4) return;
    const corner = map.getBoundingClientRect();
    const labelled = labelAt(x - corner.x, y - corner.y);
    const { point } = start;
    setTimeout(() => {
      if (labelled) choose(labelled);
      else if (point === null) choose(null, { keepsView: true });
      else choose(levels[state.level].nodeOf(point), { point, keepsView: true });
    });
  });
  addEventListener("resize", () => {
    frameChosen();
    drawMap();
  });
  byId("zoom-in").onclick = () => zoomBy(2);
  byId("zoom-out").onclick = () => zoomBy(1 / 2);
}
