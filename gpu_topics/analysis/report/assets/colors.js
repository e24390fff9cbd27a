// The colours of the dots: by topic, by the table's measure or by time.

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const MEASURE_COLORS = ["#d9480f", "#ee9560", "#b9b4b0", "#6ba3e0", "#1f66c9"];
const TIME_COLORS = ["#6a3fb5", "#4a63c9", "#2b8cbe", "#1fa89a", "#5bbd5e", "#b3c52f", "#f0b60f"];
const EXTREMES = 0.02; // the share of outcomes beyond each end of the scale

const groundColor = () => (darkScheme.matches ? "#2a303b" : "#e0e4ea");

// A scale has its colours, the names of its ends, and each dot's place on it from 0 to 1.
function timeScale() {
  const [from, to] = [view.from ?? 0, view.to ?? PERIOD_COUNT - 1];
  const place = (point) =>
    records.period[point] < 0 ? NaN : (records.period[point] - from) / (to - from || 1);
  return { colors: TIME_COLORS, ends: [periods.firstNames[from], periods.lastNames[to]], place };
}

const measureScale = remember((measure) => {
  const read = measureReader(measure);
  if (measure !== OUTCOME) {
    return { colors: ["#b9b4b0", "#1f66c9"], ends: ["others", classes[measure]], place: read };
  }
  const known = Float32Array.from(everyDot, read).filter(Number.isFinite).sort();
  const cut = Math.floor(EXTREMES * known.length);
  const trim = known[cut] < known.at(-1 - cut) ? cut : 0;
  const [low, high] = [known[trim], known.at(-1 - trim)];
  return {
    colors: outcome.isShare ? [MEASURE_COLORS[0], MEASURE_COLORS.at(-1)] : MEASURE_COLORS,
    ends: outcome.values ?? [low, high].map(decimal),
    place: (point) => (read(point) - low) / (high - low || 1),
  };
});

function currentScale() {
  if (view.coloring === "time" && periods) return timeScale();
  if (view.coloring === "measure" && view.measure !== null) return measureScale(view.measure);
  return null;
}

// A node that is finer than the map is coloured has the colour of what it is part of.
function colorOf(node) {
  const isOwn =
    node === root || node.firstLevel <= view.level || [node, node.parent].includes(view.node);
  return isOwn ? node.color : colorOf(node.parent);
}

// Inside the chosen node, dots have the colours of the children that its details list.
function topicColor(point) {
  const { node, level } = view;
  const leaf = leafWithin(node, point);
  if (!node || node === root) return levels[level].ofLeaf[leaf].color;
  const path = pathOfLeaf[leaf];
  return (path[path.indexOf(node) + 1] ?? node).color;
}

function dotColorReader() {
  const scale = currentScale();
  if (!scale) return topicColor;
  const { colors, place } = scale;
  const step = (point) => Math.round(Math.max(0, Math.min(1, place(point))) * (colors.length - 1));
  return (point) => colors[step(point)] ?? groundColor();
}

function drawLegend() {
  const scale = currentScale();
  const swatches = scale?.colors.map((color) => element("i", { style: `background: ${color}` }));
  refill(
    byId("legend"),
    scale ? [userText(scale.ends[0]), ...swatches, userText(scale.ends[1])] : [],
  );
}
