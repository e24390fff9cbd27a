// The selected documents as a CSV file.

// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;
const textCell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function csvColumns() {
  const nodeAt = (level, point) => levels[level].ofLeaf[leafWithin(view.node, point)];
  const outcomeCell = (point) => (outcome.values ? textCell : String)(outcomeText(point));
  return [
    ["Row", (point) => points.row[point]],
    ["Topic", (point) => nodeAt(ownLevel, point).id],
    ["Title", (point) => textCell(nodeAt(ownLevel, point).name)],
    ownLevel && ["Group", (point) => textCell(nodeAt(0, point).name)],
    content.hasMentions && [
      "Mentions",
      (point) =>
        textCell(
          topicsOf(point)
            .map((node) => node.name)
            .join("; "),
        ),
    ],
    periods && ["Date", (point) => points.date[point] ?? ""],
    classes && ["Classes", (point) => textCell(classNamesOf(point).join("; "))],
    outcome && [outcome.column, outcomeCell],
    points.text && ["Document", (point) => textCell(points.text[point])],
  ].filter(Boolean);
}

function downloadSelection() {
  const columns = csvColumns();
  const members = selectedPoints().toSorted((a, b) => points.row[a] - points.row[b]);
  const lines = [
    columns.map(([name]) => textCell(name)),
    ...members.map((point) => columns.map(([, cell]) => cell(point))),
  ].map((cells) => `${cells.join(",")}\r\n`);
  const file = new Blob(["\ufeff", ...lines], { type: "text/csv" }); // the mark tells Excel of UTF-8
  const href = URL.createObjectURL(file);
  element("a", { href, download: "selection.csv" }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
}
