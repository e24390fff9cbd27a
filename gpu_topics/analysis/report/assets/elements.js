// Builds the page's elements. Strings only ever become text nodes, so no content is read as markup.

const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en").format;
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${(100 * share).toFixed(share && share < 0.0995 ? 1 : 0)}%`;
}

// As in element("td.number", { title: "Size" }, "12"). Children that are false or null are skipped.
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const dot = (node) => element("span.dot", { style: `background: ${node.color}` });

function bar(share, color) {
  return element("span.bar", { style: `width: ${100 * share}%; background: ${color}` });
}

// A document's text with the search marked, starting shortly before a match that lies far in.
function markedText(point, length = Infinity) {
  let text = points.text[point];
  const pattern = state.found?.pattern;
  const start = pattern && length < Infinity ? text.search(pattern) : 0;
  if (start > length / 2)
    text = `…${[...text.slice(0, start)].slice(-40).join("")}${text.slice(start)}`;
  if (text.length > length) text = `${[...text].slice(0, length).join("")}…`;
  const parts = pattern ? text.split(pattern) : [text];
  return element(
    "p",
    { dir: "auto" },
    parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part)),
  );
}

function trendText(node) {
  if (!node.trend) return "";
  const [verdict, before, after] = node.trend;
  const heading = { rising: "Rising", falling: "Falling", steady: "No clear change" }[verdict];
  return `${heading}: ${percent(before)} before ${periods.names[periods.split]}, ${percent(after)} since.`;
}

function sparkline(node) {
  // A nearly empty period has wild shares, which would flatten the rest of the line.
  const least = (0.05 * sum(periods.totals)) / periods.totals.length;
  const values = shares(node).map((share, at) => (periods.totals[at] < least ? null : share));
  const top = Math.max(...values) || 1;
  const corners = values.flatMap((value, at) =>
    value === null ? [] : [[(56 * at) / Math.max(values.length - 1, 1), 21 - (20 * value) / top]],
  );
  const svg = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const chart = svg("svg", { "aria-hidden": true });
  chart.append(
    svg("polygon", {
      points: `${corners[0][0]},22 ${corners.join(" ")} ${corners.at(-1)[0]},22`,
      fill: node.color,
      opacity: 0.15,
    }),
    svg("polyline", {
      points: corners.join(" "),
      fill: "none",
      stroke: node.color,
      "stroke-width": 1.2,
    }),
  );
  return chart;
}
