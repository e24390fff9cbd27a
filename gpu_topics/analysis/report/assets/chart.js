// A node's share of the documents in each period, as a small chart in a row or a large one.

// A period with fewer documents than either of these has an uncertain share.
const FEW_DOCUMENTS = 20;
const FEW_OF_AVERAGE = 0.05;
const LIFTED = 1.25; // times the usual share
const FOOT = 5; // the room under the bars
const ARROWS = { rising: "↗", falling: "↘" };

// The root's share is always 1, so its values are numbers of documents.
function curveOf(node) {
  const { matched, searched, hasWholeCurves } = selection();
  const counts = [...matched.byPeriod(node)];
  const totals = [...searched.byPeriod(root)];
  const average = sum(totals) / totals.filter(Boolean).length;
  const least = node === root ? 0 : Math.max(FEW_DOCUMENTS, FEW_OF_AVERAGE * average);
  const bursts = (hasWholeCurves && node.bursts) || [];
  const bars = totals.map((total, at) => ({
    count: counts[at],
    total,
    value: node === root ? counts[at] : counts[at] / total,
    isThin: total < least,
    isBurst: bursts.some(({ from, to }) => from <= at && at <= to),
  }));
  const highest = (isTrusted) => Math.max(0, ...bars.filter(isTrusted).map(({ value }) => value));
  const top = highest((one) => one.total && (!one.isThin || one.isBurst));
  const trend = hasWholeCurves && node.trend && checkTrend(node.trend, bars);
  return { bars, top: top || highest((one) => one.total) || 1, trend };
}

// A few busy periods can outweigh the others in the test, but not in a reader's eye. So a trend
// stands only if the bars slope its way.
function checkTrend(trend, bars) {
  const drawn = [...bars.keys()].filter((at) => bars[at].total);
  const trusted = drawn.filter((at) => !bars[at].isThin);
  const places = trusted.length > drawn.length / 2 ? trusted : drawn;
  const middle = sum(places) / places.length;
  const slope = sum(places.map((at) => (at - middle) * bars[at].value));
  return slope * (trend.after - trend.before) > 0 ? trend : { ...trend, verdict: "steady" };
}

// A period with no documents has neither a bar nor a base line.
// A burst may be shorter than a period and barely lift its bar, so its own mark is under the line.
function drawBars({ bars, top, trend }, height) {
  const usual = sum(bars.map(({ count }) => count)) / sum(bars.map(({ total }) => total));
  const paths = { gap: "", base: "", solid: "", thin: "", burst: "", outside: "" };
  const box = (at, inset, y, size) => `M${at + inset} ${y}h${1 - 2 * inset}v${size}H${at + inset}z`;
  bars.forEach(({ total, value, isThin, isBurst }, at) => {
    if (at < view.from || at > (view.to ?? Infinity)) paths.outside += box(at, 0, 0, height + 1);
    if (!total) return (paths.gap += box(at, 0, 0, height + 1));
    const size = value && Math.max(1, height * Math.min(1, value / top));
    paths.base += box(at, 0, height, 1);
    if (isBurst) paths.burst += box(at, 0, height + 2, FOOT - 2);
    const kind = isBurst && value > LIFTED * usual ? "burst" : isThin ? "thin" : "solid";
    paths[kind] += box(at, 0.08, height - size, size);
  });
  if (trend && ARROWS[trend.verdict]) paths.split = `M${periods.split} 0v${height + 1}`;
  const shapes = Object.entries(paths).map(([kind, d]) => d && svg("path", { class: kind, d }));
  const frame = { viewBox: `0 0 ${bars.length} ${height + FOOT}`, preserveAspectRatio: "none" };
  return svg("svg", { ...frame, class: "bars", "aria-hidden": true }, ...shapes);
}

function sparkline(node) {
  const curve = curveOf(node);
  const bursts = curve.bars.some((one) => one.isBurst) ? node.bursts : [];
  const said = [curve.trend && trendText(curve.trend)]
    .concat(bursts.map(({ start, end }) => `Burst: ${span(start, end)}.`))
    .filter(Boolean)
    .join(" ");
  const properties = said ? { role: "img", ariaLabel: said, title: said } : {};
  return element("div", properties, drawBars(curve, 20), ARROWS[curve.trend?.verdict]);
}

function periodText(node, { count, total, value, isThin }, at) {
  const name = periods.unit === "week" ? `Week of ${periods.names[at]}` : periods.names[at];
  if (!total) return `${name}: no documents at all`;
  if (node === root) return `${name}: ${plural(count, "document")}`;
  const doubt = isThin ? ", too few to be sure" : "";
  return `${name}: ${percent(value)}, ${whole(count)} of ${whole(total)}${doubt}`;
}

// An unseen slider lies over the bars, so that keys and fingers read them as a mouse does.
function periodChart(node) {
  const curve = curveOf(node);
  const { bars, top, trend } = curve;
  const reading = element("span", { id: "reading" });
  const cursor = element("span.cursor", {});
  const slider = element("input", {
    id: "period-slider",
    type: "range",
    max: bars.length - 1,
    ariaLabel: `Read each ${periods.unit}`,
  });
  const read = (at) => {
    slider.value = at;
    reading.textContent = slider.ariaValueText = periodText(node, bars[at], at);
    cursor.style = `left: ${(100 * at) / bars.length}%; width: ${100 / bars.length}%`;
  };
  const readPointer = ({ offsetX }) => {
    const at = Math.floor((offsetX / plot.clientWidth) * bars.length);
    read(Math.max(0, Math.min(bars.length - 1, at)));
  };
  const filter = () => go({ from: Number(slider.value), to: Number(slider.value) });
  slider.oninput = () => read(Number(slider.value));
  slider.addEventListener("keydown", ({ key }) => key === "Enter" && filter());
  const pointing = { onpointermove: readPointer, onpointerdown: readPointer };
  const plot = element("div.plot", pointing, cursor, drawBars(curve, 80), slider);
  const peak = bars.findIndex(({ value }) => value === top);
  read(view.from ?? Math.max(0, peak));
  const only = element("button.link", { id: "only-period", onclick: filter }, "Show only this");
  const ends = [periods.first, periods.last].map((end) => element("span", {}, end));
  return [
    element("p.axis", {}, node === root ? whole(top) : percent(top)),
    plot,
    element("p.axis", {}, ends),
    element("p", {}, reading, " ", only),
    trend && element("p.muted", {}, trendText(trend)),
  ];
}

function chartKey() {
  const { bars } = curveOf(outliers);
  const entry = (kind, text) => element("span", {}, element(`i.${kind}`, {}), text);
  const hasMarks = selection().hasWholeCurves;
  const split = periods.names[periods.split];
  return [
    entry("solid", `share by ${periods.unit}`),
    hasMarks && nodes.some((node) => node.bursts) && entry("burst", "burst"),
    bars.some((one) => one.total && one.isThin) && entry("thin", "few documents"),
    bars.some((one) => !one.total) && entry("gap", "none"),
    hasMarks && split && entry("split", `↗ ↘ higher or lower since ${split}`),
  ];
}
