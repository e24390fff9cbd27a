// The panel that describes the chosen node, within the filters and the search.

const SHOWN_CLASSES = 6;
const panel = byId("details");

function wordChips(node) {
  const chips = node.words.map((word, at) => {
    const strength = 8 + 0.3 * Math.max(0, node.weights[at]);
    const style = `background: color-mix(in srgb, ${node.color} ${strength}%, var(--paper))`;
    return element("span", { style, dir: "auto" }, word);
  });
  return chips.length > 0 && element("div.words", {}, chips);
}

function barButton(properties, name, share, color, value) {
  const number = element("span.number", {}, value);
  return element("button.gauge", properties, userText(name), bar(share, color), number);
}

function sizeText(node) {
  const { found, filtered, matched, searched, isWhole } = selection();
  const size = plural(filtered.size(node), "document");
  if (found) {
    const among = searched === filtered || !content.isSample ? "" : " on the map";
    return `Found in ${whole(matched.size(node))} of ${plural(searched.size(node), "document")}${among}`;
  }
  if (node === root || !filtered.size(node)) return size;
  const share = percent(filtered.size(node) / filtered.size(root));
  return `${size}, ${share} of ${isWhole ? "all" : "those in the filters"}`;
}

function childButtons(node) {
  const { size } = selection().matched;
  return bySelectedSize(node === root ? [] : node.children).map((child) => {
    const share = size(child) / size(node);
    return barButton(
      { onclick: () => choose(child) },
      child.name,
      share,
      child.color,
      whole(size(child)),
    );
  });
}

function classButtons(node) {
  const size = selection().matched.size(node);
  const commonest = [...countClasses(node).entries()].sort((a, b) => b[1] - a[1]);
  return commonest
    .slice(0, SHOWN_CLASSES)
    .filter(([, count]) => count)
    .map(([at, count]) => {
      const title = `${plural(count, "document")}. Show only this class.`;
      const properties = { id: `class-${at}`, title, onclick: () => go({ class: at }) };
      return barButton(properties, classes[at], count / size, node.color, percent(count / size));
    });
}

function measureLines(node) {
  const { found, matched, filtered, isWhole } = selection();
  if (!matched.measured(node)) return [];
  const [here, overall] = [matched.mean(node), filtered.mean(root)].map((mean) =>
    measureText(mean, view.measure),
  );
  const where = found ? "in these matches" : "here";
  const driver = isWhole && view.measure === OUTCOME && node.driver;
  return [
    element("p", {}, element("strong", {}, here), ` ${where}, against ${overall} overall.`),
    driver && element("p.muted", {}, driverText(driver)),
  ];
}

function burstButtons(node) {
  return ((selection().hasWholeCurves && node.bursts) || []).map((burst, at) => {
    const properties = { id: `burst-${at}`, onclick: () => go({ from: burst.from, to: burst.to }) };
    const link = element("button.link", properties, span(burst.start, burst.end));
    const peak = burst.start === burst.end ? "" : `. Peak: ${burst.peak}`;
    return element(
      "p",
      {},
      element("i.burst", {}),
      "Burst, ",
      link,
      `: ${burstText(burst)}${peak}.`,
    );
  });
}

// The examples of a burst that is filtered for come first, or else a driver's quotes.
function documentsSection(node) {
  const { found, isWhole } = selection();
  const members = selectedPoints();
  const burst = node.bursts?.find(({ from, to }) => from === view.from && to === view.to);
  const quotes = isWhole && node.driver?.isClear ? node.driver.rows : [];
  const leading = new Set(burst?.rows ?? quotes);
  const ordered = [true, false].flatMap((leads) =>
    members.filter((at) => leading.has(points.row[at]) === leads),
  );
  const kind = found ? "Matching" : leading.size ? "Telling" : "Typical";
  const isPlain = !found && (node === root || node === outliers);
  const size = selection().matched.size(node);
  const sample = `The file holds ${whole(members.length)} of these ${plural(size, "document")}.`;
  return section(
    isPlain ? "Documents" : `${kind} documents`,
    documentCards(ordered),
    members.length < size && element("p.muted", {}, sample),
    !size && element("p.muted", {}, "None is left by the search and the filters."),
  );
}

function pathLinks(node) {
  return ancestorsOf(node).flatMap((above) => [
    element("button.link", { onclick: () => choose(above) }, userText(above.name)),
    " › ",
  ]);
}

const fillDetails = remember((node, point) => {
  panel.hidden = !node;
  if (!node) return panel.replaceChildren();
  const blanks = node === outliers && content.blanks;
  const childNoun = node.lastLevel < ownLevel ? "Topics" : "Subtopics";
  const children = section(`${childNoun} inside`, childButtons(node));
  refill(
    panel,
    element("button", { id: "close", ariaLabel: "Close the details", onclick: closeDetails }, "×"),
    element("p.muted", { id: "path" }, pathLinks(node), dot(node), node.kind),
    element("h2", { id: "heading", tabIndex: -1 }, userText(node.name)),
    element("p.muted", { id: "size" }, sizeText(node)),
    blanks && element("p.muted", {}, `Not counted here: ${plural(blanks, "blank row")}.`),
    wordChips(node),
    point !== null && section("This document", openedDocument(point)),
    Object.entries(node.notes).map(([name, text]) => section(name, element("p", {}, text))),
    view.measure !== null && section(measureTitle(view.measure), measureLines(node)),
    periods &&
      section(
        `${node === root ? "Documents" : "Share of documents"} by ${periods.unit}`,
        periodChart(node),
        burstButtons(node),
      ),
    node.lastLevel < ownLevel && children,
    points.text && documentsSection(node),
    classes && section("Classes", classButtons(node)),
    node.lastLevel >= ownLevel && children,
  );
});
const rewindDetails = remember(() => (panel.scrollTop = 0));

function drawDetails() {
  fillDetails(view.node, view.point, selection());
  rewindDetails(view.node);
}

function revealDetails() {
  byId("heading").focus({ preventScroll: true });
  byId("heading").scrollIntoView({ block: "nearest" });
  if (panel.offsetWidth === document.body.clientWidth) panel.scrollIntoView();
}

function closeDetails() {
  const row = byId(`row-${view.node.key}`)?.id;
  go({ node: null });
  byId(row)?.focus();
}
