// The panel that describes the chosen topic.

const FIRST_EXAMPLES = 3;
const MORE_EXAMPLES = 10;

function section(title, ...children) {
  const parts = children.flat();
  return parts.length ? element("section", {}, element("h3", {}, title), parts) : null;
}

function wordChips(node) {
  const chips = node.words.map((word, at) => {
    const strength = 8 + 0.34 * Math.max(0, node.weights[at]);
    const style = `background: color-mix(in srgb, ${node.color} ${strength}%, white)`;
    return element("span", { style, dir: "auto" }, word);
  });
  return element("div.words", {}, chips);
}

function measure(tag, properties, name, share, color, value) {
  const label = element("span.clipped", {}, name);
  return element(
    `${tag}.measure`,
    properties,
    label,
    bar(share, color),
    element("span.number", {}, value),
  );
}

function relatives(members, total) {
  return members
    .filter((node) => node.size)
    .toSorted((a, b) => b.size - a.size)
    .map((node) => {
      const properties = { title: node.name, onclick: () => choose(node) };
      return measure(
        "button",
        properties,
        node.name,
        node.size / total,
        node.color,
        whole(node.size),
      );
    });
}

function classRows(node) {
  return (node.classes ?? []).map(([name, count, overall]) => {
    const title = `${name}: ${whole(count)} here, and ${percent(overall / content.documents)} of all documents`;
    return measure(
      "div",
      { title },
      name,
      count / node.size,
      node.color,
      percent(count / node.size),
    );
  });
}

function example(point) {
  const card = element("div.example", {}, markedText(point, 160));
  card.onclick = () => {
    if (!getSelection().isCollapsed) return;
    card.firstChild.replaceWith(markedText(point, card.classList.toggle("open") ? Infinity : 160));
  };
  return card;
}

// The most typical documents come first among the points.
function examples(node) {
  if (!points.text) return [];
  const firstOfText = new Map();
  for (const point of pointsIn(node, state.found?.points ?? everyPoint)) {
    if (!firstOfText.has(points.text[point])) firstOfText.set(points.text[point], point);
  }
  const waiting = [...firstOfText.values()];
  const first = waiting.splice(0, FIRST_EXAMPLES).map(example);
  const more = element("button.more", {}, "Show more");
  more.onclick = () => {
    more.before(...waiting.splice(0, MORE_EXAMPLES).map(example));
    more.hidden = !waiting.length;
  };
  return waiting.length ? [...first, more] : first;
}

function drawTrend(node) {
  const { names } = periods;
  const values = shares(node);
  const ticks = [...new Set([0, 1, 2].map((step) => Math.round((step * (names.length - 1)) / 2)))];
  const bars = {
    type: "bar",
    y: values,
    marker: { color: node.color },
    hovertext: names.map(
      (name, at) => `${name}<br>${whole(node.periods[at])} of ${whole(periods.totals[at])}`,
    ),
    hoverinfo: "y+text",
  };
  const layout = {
    margin: { l: 36, r: 28, t: 6, b: 24 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 10, color: "#626c7d" },
    xaxis: {
      tickvals: ticks,
      ticktext: ticks.map((at) => names[at]),
      tickangle: 0,
      ticklabelstandoff: 5,
      fixedrange: true,
    },
    yaxis: {
      tickformat: ".2~p",
      nticks: 4,
      fixedrange: true,
      automargin: true,
      zerolinecolor: "#cfd4dd",
    },
    bargap: 0.15,
    hovermode: "closest",
  };
  Plotly.newPlot("trend", [bars], layout, { displayModeBar: false });
}

function drawDetails() {
  const { node, point, found } = state;
  const panel = byId("details");
  if (byId("trend")) Plotly.purge("trend");
  panel.hidden = !node;
  if (!node) return panel.replaceChildren();
  const isFiner = node.levels[0] > ownLevel;
  const kind =
    node === outliers
      ? "Outliers"
      : node.id !== null
        ? `Topic ${node.id}`
        : isFiner
          ? "Subtopic"
          : "Group of topics";
  const share = percent(node.size / content.documents);
  const parts = [
    element("button", { id: "close", ariaLabel: "Close", onclick: () => choose(null) }, "×"),
    element("p.muted", {}, dot(node), kind),
    element("h2", { dir: "auto" }, node.name),
    element("p.muted", {}, `${plural(node.size, "document")}, ${share} of all`),
    wordChips(node),
    points.text &&
      point !== null &&
      section("This document", element("div.example.open", {}, markedText(point))),
    ...Object.entries(node.notes).map(([name, text]) => section(name, element("p", {}, text))),
    periods &&
      section(
        `Share of documents by ${periods.unit}`,
        element("div", { id: "trend" }),
        element("p.muted", {}, trendText(node)),
      ),
    section(found ? "Matching documents" : "Typical documents", examples(node)),
    section("Classes", classRows(node)),
    node.parent && section("Part of", relatives([node.parent], node.parent.size)),
    section("Splits into", relatives(node.children, node.size)),
  ];
  panel.replaceChildren(...parts.filter(Boolean));
  panel.scrollTop = 0;
  if (periods) drawTrend(node);
}
