// Ties the map, the table, the search and the details together.

function choose(node, { point = null, keepsView = false } = {}) {
  if (!node && !state.node && keepsView) return;
  Object.assign(state, { node, point });
  if (node && !node.levels.includes(state.level)) {
    setLevel(node.levels.includes(ownLevel) ? ownLevel : node.levels[0]);
  }
  markChosenRow();
  drawDetails();
  if (!keepsView) frameChosen();
  drawMap();
}

function setLevel(level) {
  state.level = byId("level").value = level;
  applySearch();
}

function applySearch() {
  const wasSearching = Boolean(state.found);
  const found = (state.found = search(byId("search").value));
  if (found && !wasSearching) sorting = { key: "matches", order: -1 };
  drawTable();
  let message = "";
  if (found && points.text) {
    const among = isSample
      ? `the ${whole(everyPoint.length)} documents on the map`
      : plural(content.documents, "document");
    const cut = content.textLimit
      ? `, within their first ${whole(content.textLimit)} characters`
      : "";
    message = `Found in ${whole(found.points.length)} of ${among}${cut}`;
  } else if (found) message = `Found in ${plural(listed.length, "topic")}`;
  byId("found").textContent = message;
}

function describeReport() {
  const facts = [
    plural(content.documents, "document"),
    plural(levels[ownLevel].nodes.length, "topic"),
  ];
  if (outliers.size) facts.push(`${percent(outliers.size / content.documents)} in no topic`);
  if (periods) facts.push([...new Set([periods.names[0], periods.names.at(-1)])].join(" to "));
  if (!content.isTraining) facts.push("the topics were found in other documents");
  byId("summary").textContent = facts.join("  ·  ");

  document.querySelector("main").classList.toggle("has-trends", Boolean(periods));
  byId("privacy").textContent = `This file contains ${points.text ? "" : "no "}document text`;
  byId("privacy").classList.toggle("has-text", Boolean(points.text));
  byId("search").placeholder = points.text ? "Search documents and topics" : "Search topics";

  const shown =
    isSample || drawnPoints.length < everyPoint.length
      ? `A sample of ${whole(drawnPoints.length)} documents that includes every topic; sizes count all.`
      : "Each dot is a document.";
  byId("caption").textContent =
    `${shown} Nearby dots have ${content.basis}. Scroll to zoom, click for details.`;

  const options = levels.map(({ nodes: { length } }, level) => {
    const noun = level < ownLevel ? "group" : level > ownLevel ? "subtopic" : "topic";
    return new Option(plural(length, noun), level, false, level === ownLevel);
  });
  byId("level").append(...options);
  byId("level").hidden = levels.length < 2;
}

let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    applySearch();
    choose(null);
  }, 200);
};
byId("level").onchange = ({ target }) => {
  setLevel(Number(target.value));
  choose(null);
};
byId("zoom-reset").onclick = () => choose(null);
addEventListener("keydown", ({ key }) => key === "Escape" && choose(null));

describeReport();
drawTable();
startMap().then(() => (document.body.ariaBusy = "false"));
