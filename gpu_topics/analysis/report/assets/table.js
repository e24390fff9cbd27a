// The table: the chosen level's nodes, with the children of those that are open.

const ROWS_PER_STEP = 100; // more are added as the reader scrolls
const tableBody = document.querySelector("tbody");
let listed = []; // { node, depth, isOpen }

function currentSort() {
  const key = view.sort.replace("-", "");
  if (shownColumns().includes(key)) return { key, order: key === view.sort ? 1 : -1 };
  return { key: selection().found ? "matches" : "size", order: -1 };
}

function sortBy(key) {
  const sort = currentSort();
  const isDescending = sort.key === key ? sort.order > 0 : key !== "name";
  byId("scroller").scrollTop = 0;
  go({ sort: isDescending ? `-${key}` : key });
}

// Nodes with no value come last in either order.
function sortedRows(members) {
  const { key, order } = currentSort();
  const compare = (a, b) =>
    key === "name" ? order * a.localeCompare(b) : isNaN(a) - isNaN(b) || order * (a - b);
  const { value } = COLUMNS[key];
  return bySelectedSize(members).sort((a, b) => compare(value(a), value(b)) || 0);
}

const childRows = (node) => (node === root ? [] : sortedRows(node.children));

// A search opens every group, so there `view.open` need not list them.
const isHeldOpen = (node) => Boolean(selection().found) && node.lastLevel < ownLevel;
const isExpanded = (node) => isHeldOpen(node) || view.open.includes(node);

function listRows() {
  const expand = (node, depth) => {
    const isOpen = isExpanded(node);
    const inside = isOpen ? childRows(node).flatMap((child) => expand(child, depth + 1)) : [];
    return [{ node, depth, isOpen }, ...inside];
  };
  const tops = [root, ...sortedRows(levels[view.level].nodes), ...bySelectedSize([outliers])];
  return tops.flatMap((node) => expand(node, 0));
}

function toggle(node) {
  if (isHeldOpen(node)) return;
  const others = view.open.filter((other) => other !== node);
  const hidesChosen = view.node && ancestorsOf(view.node).includes(node);
  const open = others.length < view.open.length ? others : [...others, node];
  go({ open, ...(hidesChosen && { node, point: null }) }, { isStep: false });
}

function heading(key) {
  const sort = currentSort();
  const ariaSort = sort.key !== key ? null : sort.order > 0 ? "ascending" : "descending";
  const title = COLUMNS[key].title();
  const button = element("button", { id: `sort-${key}`, onclick: () => sortBy(key) }, title);
  return element(`th.${key}`, { ariaSort, scope: "col" }, button);
}

function tableRow(entry) {
  const { node, depth, isOpen } = entry;
  const properties = {
    id: `row-${node.key}`,
    tabIndex: -1,
    ariaLevel: depth + 1,
    ariaSelected: String(node === view.node),
    ariaExpanded: childRows(node).length ? String(isOpen) : null,
    onclick: () => choose(node),
    onkeydown: (event) => followKey(event, entry),
  };
  const cells = shownColumns().map((key) => element(`td.${key}`, {}, COLUMNS[key].cell(entry)));
  return element("tr", properties, cells);
}

function addRows(until) {
  tableBody.append(...listed.slice(tableBody.rows.length, until).map(tableRow));
}

function rowAt(position) {
  addRows(position + 1);
  return tableBody.rows[position];
}

// The rows are one stop for the Tab key, and the arrow keys move among them.
function makeTabStop(row) {
  for (const other of tableBody.querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
  row.tabIndex = 0;
}

function followKey(event, entry) {
  const { node, isOpen } = entry;
  const at = listed.indexOf(entry);
  const focus = (position) => rowAt(Math.max(0, Math.min(listed.length - 1, position))).focus();
  const parent = listed.findIndex((other) => other.node === node.parent);
  const action = {
    Enter: () => choose(node),
    " ": () => choose(node),
    ArrowDown: () => focus(at + 1),
    ArrowUp: () => focus(at - 1),
    PageDown: () => focus(at + 10),
    PageUp: () => focus(at - 10),
    Home: () => focus(0),
    End: () => focus(Infinity),
    ArrowRight: () => !isOpen && childRows(node).length && toggle(node),
    ArrowLeft: () => (isOpen ? toggle(node) : focus(parent)),
  }[event.key];
  if (!action || event.altKey || event.metaKey) return;
  event.preventDefault();
  action();
}

// Scrolls the table alone, where `scrollIntoView` would also move a narrow page.
const scrollToChosen = remember((node) => {
  const row = node && byId(`row-${node.key}`);
  if (!row) return;
  const scroller = byId("scroller");
  const highest = row.offsetTop - document.querySelector("thead").offsetHeight;
  const lowest = row.offsetTop + row.offsetHeight - scroller.clientHeight;
  scroller.scrollTop = Math.min(highest, Math.max(lowest, scroller.scrollTop));
});

function drawTable() {
  listed = listRows();
  const chosen = listed.findIndex(({ node }) => node === view.node);
  const count = Math.max(tableBody.rows.length, chosen + ROWS_PER_STEP);
  refill(document.querySelector("thead"), element("tr", {}, shownColumns().map(heading)));
  refill(tableBody, listed.slice(0, count).map(tableRow));
  if (!tableBody.contains(document.activeElement)) makeTabStop(rowAt(Math.max(0, chosen)));
  const hasDrivers = view.measure === OUTCOME && selection().isWhole;
  refill(
    byId("key"),
    shownColumns().includes("trend") && chartKey(),
    view.measure !== null &&
      element(
        "span",
        {},
        element("i.high", {}),
        `${measureTitle(view.measure)} against the overall figure`,
      ),
    hasDrivers && element("span", {}, "▲ ▼ clearly unlike the rest"),
  );
  scrollToChosen(view.node, selection(), view.level);
}

tableBody.addEventListener("focusin", ({ target }) => makeTabStop(target));
byId("scroller").onscroll = ({ target }) => {
  if (target.scrollTop + 2 * target.clientHeight < target.scrollHeight) return;
  addRows(tableBody.rows.length + ROWS_PER_STEP);
};
