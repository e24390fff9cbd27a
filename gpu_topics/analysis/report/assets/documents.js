// Documents to read: their text with matches and mentions marked, their date and their classes.

const FIRST_CARDS = 4;
const MORE_CARDS = 20;
const CARD_LETTERS = 220;
const LEAD_LETTERS = 40; // shown before a mark that lies far into a text

// The passages about the node. The content counts code points, and strings do not.
function mentionRanges(point, node) {
  const mentions = points.mentions?.[point] ?? [];
  const letters = mentions.length ? [...points.text[point]] : [];
  const offset = (at) => letters.slice(0, at).join("").length;
  const isAbout = (leaf) => pathOfLeaf[leaf].includes(node);
  return mentions
    .filter(([, , leaf]) => isAbout(leaf))
    .map(([start, end, leaf]) => ({ start: offset(start), end: offset(end), leaf }));
}

function matchRanges(text) {
  const { found } = selection();
  const matches = found ? [...text.matchAll(found.pattern)] : [];
  return matches.map(({ index, 0: match }) => ({ start: index, end: index + match.length }));
}

// The text between two offsets. `wrap` makes an element of the part of each range that lies there.
function markRanges(ranges, from, to, plain, wrap) {
  const parts = [];
  for (const range of ranges) {
    const [start, end] = [Math.max(range.start, from), Math.min(range.end, to)];
    if (start >= end) continue;
    parts.push(plain(from, start), wrap(plain(start, end), range));
    from = end;
  }
  return [...parts, plain(from, to)].flat();
}

// At most `length` letters, which take in the first mark.
function markedText(point, node, length = Infinity) {
  const text = points.text[point];
  const [matches, mentions] = [matchRanges(text), mentionRanges(point, node)];
  const first = (matches[0] ?? mentions[0])?.start ?? 0;
  const between = (at) => (text.codePointAt(at - 1) > 0xffff ? at + 1 : at); // not in a surrogate pair
  const from = text.length > length && first > length / 2 ? between(first - LEAD_LETTERS) : 0;
  const to = Math.min(text.length, between(from + length));
  const slice = (start, end) => text.slice(start, end);
  const withMatches = (start, end) =>
    markRanges(matches, start, end, slice, (part) => element("mark", {}, part));
  const parts = markRanges(mentions, from, to, withMatches, (part, { leaf }) => {
    const { name, color } = levels[ownLevel].ofLeaf[leaf];
    return element("span.mention", { title: name, style: `--color: ${color}` }, part);
  });
  return element("p.text", { dir: "auto" }, from > 0 && "…", parts, to < text.length && "…");
}

function outcomeText(point) {
  const value = points.outcome[point];
  return outcome.values?.[value] ?? String(value ?? "");
}

function documentFacts(point, copies = 1) {
  const value = outcome && outcomeText(point);
  const facts = [
    points.date?.[point],
    classNamesOf(point).join(", "),
    value && `${outcome.column}: ${value}`,
    `row ${points.row[point]}`,
    copies > 1 && `${whole(copies)} copies`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function documentCard(point, copies) {
  const properties = { id: `card-${point}`, onclick: () => openDocument(view.node, point) };
  const card = element(
    "article.card",
    {},
    markedText(point, view.node, CARD_LETTERS),
    element("button.facts", properties, documentFacts(point, copies)),
  );
  card.firstChild.onclick = () => getSelection().isCollapsed && properties.onclick();
  return card;
}

// The whole of a document, with a link to each of its topics.
function openedDocument(point) {
  const links = topicsOf(point)
    .filter((node) => node !== view.node)
    .map((node) =>
      element(
        "button.link",
        { onclick: () => choose(node, { point }) },
        dot(node, node.color),
        node.name,
      ),
    );
  return element(
    "article.card.opened",
    { id: "document", tabIndex: -1 },
    points.text && markedText(point, root),
    element("p.facts", {}, documentFacts(point)),
    links,
  );
}

// One card for each distinct text, in the order given.
function documentCards(members) {
  const copiesOfText = new Map();
  for (const point of members) {
    const text = points.text[point];
    if (!copiesOfText.has(text)) copiesOfText.set(text, { point, copies: 0 });
    copiesOfText.get(text).copies++;
  }
  const waiting = [...copiesOfText.values()];
  const take = (count) =>
    waiting.splice(0, count).map(({ point, copies }) => documentCard(point, copies));
  const first = take(FIRST_CARDS);
  const more = element("button.link.more", {}, "Show more");
  more.onclick = () => {
    const added = take(MORE_CARDS);
    more.before(...added);
    added[0].lastChild.focus();
    more.hidden = !waiting.length;
  };
  return waiting.length ? [...first, more] : first;
}

function openDocument(node, point, changes = {}) {
  go({ node, point, ...changes });
  keepInView(point);
  byId("document").focus({ preventScroll: true });
  byId("document").scrollIntoView({ block: "nearest" });
}
