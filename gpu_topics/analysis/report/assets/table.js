// The table of the chosen level's topics.

const ROWS_PER_STEP = 100; // more are added as the reader scrolls
const matches = (node) => state.found?.counts.get(node) ?? 0;
const change = ({ trend }) => (trend ? trend[2] - trend[1] : 0);
const ARROWS = { rising: "↗", falling: "↘" };

const columns = {
  id: { title: "#", width: 44, order: 1, value: (node) => node.id ?? Infinity },
  name: { title: "Topic", order: 1, value: (node) => node.name },
  matches: { title: "Matches", width: 80, order: -1, value: matches },
  size: { title: "Documents", width: 108, order: -1, value: (node) => node.size },
  trend: { title: "Trend", width: 96, order: -1, value: change },
};
let sorting = { key: "size", order: -1 };
let listed = [];

function shownColumns() {
  const isSearching = state.found && points.text;
  const isShown = {
    id: state.level === ownLevel,
    matches: isSearching,
    trend: periods && !isSearching,
  };
  return Object.keys(columns).filter((key) => !(key in isShown) || isShown[key]);
}

function sortBy(key) {
  sorting = { key, order: sorting.key === key ? -sorting.order : columns[key].order };
  drawTable();
  byId(`sort-${key}`).focus();
}

function heading(key) {
  const { title, width } = columns[key];
  const ariaSort = sorting.key !== key ? null : sorting.order > 0 ? "ascending" : "descending";
  const button = element("button", { id: `sort-${key}`, onclick: () => sortBy(key) }, title);
  const style = width ? `width: ${width}px; text-align: ${key === "trend" ? "left" : "right"}` : "";
  return element("th", { ariaSort, style }, button);
}

function row(node, keys, largest) {
  const cells = {
    id: () => element("td.number.muted", {}, String(node.id)),
    name: () =>
      element(
        "td.name",
        {},
        element("div", {}, dot(node), element("button", { dir: "auto" }, node.name)),
      ),
    matches: () => element("td.number", {}, whole(matches(node))),
    size: () =>
      element("td.number", {}, whole(node.size), bar(Math.min(1, node.size / largest), node.color)),
    trend: () =>
      element(
        "td.trend",
        { title: trendText(node) },
        element("div", {}, sparkline(node), ARROWS[node.trend?.[0]]),
      ),
  };
  const properties = { ariaCurrent: String(node === state.node), onclick: () => choose(node) };
  return element(
    "tr",
    properties,
    keys.map((key) => cells[key]()),
  );
}

function addRows(until) {
  const body = document.querySelector("tbody");
  const keys = shownColumns();
  const largest = Math.max(1, ...levels[state.level].nodes.map((node) => node.size));
  body.append(...listed.slice(body.rows.length, until).map((node) => row(node, keys, largest)));
}

function drawTable() {
  const keys = shownColumns();
  if (!keys.includes(sorting.key)) sorting = { key: "size", order: -1 };
  const { value } = columns[sorting.key];
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  listed = levels[state.level].nodes.toSorted(
    (a, b) => sorting.order * compare(value(a), value(b)) || b.size - a.size,
  );
  if (outliers.size) listed.push(outliers);
  if (state.found) listed = listed.filter((node) => matches(node) || state.found.named.has(node));
  document.querySelector("thead").replaceChildren(element("tr", {}, keys.map(heading)));
  document.querySelector("tbody").replaceChildren();
  addRows(ROWS_PER_STEP);
  byId("scroller").scrollTop = 0;
}

function markChosenRow() {
  const position = listed.indexOf(state.node);
  addRows(position + ROWS_PER_STEP);
  const { rows } = document.querySelector("tbody");
  [...rows].forEach((tableRow, at) => (tableRow.ariaCurrent = String(at === position)));
  rows[position]?.scrollIntoView({ block: "nearest" });
}

byId("scroller").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight < target.scrollHeight) return;
  addRows(document.querySelector("tbody").rows.length + ROWS_PER_STEP);
};
