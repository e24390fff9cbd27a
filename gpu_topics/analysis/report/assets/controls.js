// The header, the search and the menus. Each changes the view, and shows its part of it.

const TYPING_DELAY = 200;
let typing = null;

// A menu of [value, text] options. It is hidden where it offers no choice.
function fillMenu(id, options, value, change) {
  const menu = byId(id);
  const texts = options.map(([, text]) => text);
  if (String(texts) !== String([...menu.options].map((option) => option.textContent))) {
    menu.replaceChildren(...texts.map((text) => new Option(text)));
  }
  menu.selectedIndex = Math.max(
    0,
    options.findIndex(([other]) => other === value),
  );
  menu.onchange = () => go(change(options[menu.selectedIndex][0]));
  menu.closest("label").hidden = options.length < 2;
}

function drawMenus() {
  const numbered = (names = []) => names.map((name, at) => [at, name]);
  const classOptions = numbered(classes).sort((a, b) =>
    a[1].localeCompare(b[1], "en", { numeric: true }),
  );
  const levelOptions = numbered(levels.map(({ nodes, noun }) => plural(nodes.length, noun)));
  fillMenu("level", levelOptions, view.level, (level) => ({
    level,
    open: [],
    ...(view.node?.lastLevel < level && { node: null }),
  }));
  const measures = [...(outcome ? [[OUTCOME, outcome.name]] : []), ...classOptions];
  fillMenu("measure", measures, view.measure, (measure) => ({ measure }));
  fillMenu("class", [[null, "All"], ...classOptions], view.class, (at) => ({ class: at }));
  const last = PERIOD_COUNT - 1;
  fillMenu("from", numbered(periods?.firstNames), view.from ?? 0, (at) => ({
    from: at || null,
    to: at > (view.to ?? last) ? null : view.to,
  }));
  fillMenu("to", numbered(periods?.lastNames), view.to ?? last, (at) => ({
    from: at < view.from ? null : view.from,
    to: at === last ? null : at,
  }));
  const colorings = [
    ["topic", "Topic"],
    view.measure !== null && ["measure", measureName(view.measure)],
    periods && ["time", "Time"],
  ];
  fillMenu("coloring", colorings.filter(Boolean), view.coloring, (coloring) => ({ coloring }));
}

function selectionText() {
  const { found, matched, searched, isWhole } = selection();
  const count = matched.size(root);
  if (isWhole) return "";
  if (!found) return `${whole(count)} of ${plural(content.documents, "document")}`;
  if (found.isByName)
    return `Found in the names or words of topics with ${plural(count, "document")}`;
  const among = plural(searched.size(root), "document") + (content.isSample ? " on the map" : "");
  const cut = content.textLimit
    ? `, within their first ${whole(content.textLimit)} characters`
    : "";
  return `Found in ${whole(count)} of ${among}${cut}`;
}

function drawControls() {
  if (typing === null && byId("search").value !== view.query) byId("search").value = view.query;
  drawMenus();
  byId("found").textContent = selectionText();
  byId("actions").hidden = selection().isWhole;
  byId("read").hidden = !points.text || !selection().points.length;
  const count = selectedPoints().length;
  const size = selection().matched.size(view.node ?? root);
  const part = count < size ? `${whole(count)} of ${whole(size)}` : whole(count);
  byId("download").textContent = `Download ${part} as CSV`;
  byId("download").disabled = !count;
}

function drawHeader() {
  const undated = periods && content.documents - sum(everything.byPeriod(root));
  const facts = [
    plural(content.documents, "document"),
    plural(levels[ownLevel].nodes.length, "topic") +
      (ownLevel ? ` in ${plural(levels[0].nodes.length, "group")}` : ""),
    everything.size(outliers) &&
      `${percent(everything.size(outliers) / content.documents)} in no topic`,
    content.blanks && `${plural(content.blanks, "blank row")} left out`,
    periods && span(periods.first, periods.last),
    undated && `${whole(undated)} with no date`,
    content.hasMentions && "a document counts in each topic that it mentions",
    !content.isTraining && "the topics were found in other documents",
  ];
  byId("summary").textContent = facts.filter(Boolean).join("  ·  ");
  byId("privacy").textContent = `This file contains ${points.text ? "" : "no "}document text`;
  byId("privacy").classList.toggle("has-text", Boolean(points.text));
  byId("search").placeholder = points.text ? 'Search words or a "phrase"' : "Search topics";
  const shown = content.isSample
    ? `A sample of ${whole(everyDot.length)} documents that includes every topic; sizes count all.`
    : "Each dot is a document.";
  byId("caption").textContent = `${shown} Nearby dots have ${content.basis}.`;
}

// Back undoes a whole search, and not each letter of it.
byId("search").oninput = ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    const [before, query] = [view.query, target.value];
    const isEdit = before && query && (query.startsWith(before) || before.startsWith(query));
    go({ query }, { isStep: !isEdit });
  }, TYPING_DELAY);
};
byId("clear").onclick = () => {
  go({ query: "", from: null, to: null, class: null });
  byId("search").focus();
};
byId("read").onclick = () => choose(root);
byId("download").onclick = downloadSelection;
