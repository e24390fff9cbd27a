// The findings above the map. They are of all documents, so each link clears the filters.

function findingLink(node, note, changes = {}) {
  const target = { node, ...changes };
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const { initial: measure } = FIELDS.measure;
    choose(node, { query: "", from: null, to: null, class: null, measure, ...changes });
  };
  const link = element("a", { href: addressOf(target), onclick }, userText(node.name));
  return element("li", {}, link, " ", element("span.muted", {}, note));
}

function findingList(id, title, items, none) {
  const body = items.length ? element("ul", {}, items) : element("p.muted", {}, none);
  return element("div", { id }, element("h2", {}, title), body);
}

function drawFindings() {
  const { largest, drivers, bursts } = content.findings;
  const links = (ids, link) => ids.map((id) => link(nodeOfKey.get(String(id))));
  const sizeLink = (node) => findingLink(node, plural(everything.size(node), "document"));
  const driverLink = (node) => {
    const { mean, difference } = node.driver;
    return findingLink(node, `${difference < 0 ? "▼" : "▲"} ${measureText(mean, OUTCOME)}`);
  };
  const burstLink = (node) => {
    const [burst] = node.bursts;
    const note = `${span(burst.start, burst.end)}: ${burstText(burst)}`;
    return findingLink(node, note, { from: burst.from, to: burst.to });
  };
  refill(
    byId("findings"),
    findingList("largest", "Largest topics", links(largest, sizeLink), "No topic was found."),
    drivers &&
      findingList(
        "drivers",
        `Drivers of “${outcome.name}” (${measureText(outcome.mean, OUTCOME)} overall)`,
        links(drivers, driverLink),
        "No topic clearly differs from the rest.",
      ),
    bursts && findingList("bursts", "Bursts", links(bursts, burstLink), "No topic had a burst."),
  );
}
