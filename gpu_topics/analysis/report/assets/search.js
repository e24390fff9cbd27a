// Reads a query: whole words with their plurals, phrases in quotes, and parts of unspaced text.

// Korean has spaces, but its particles are joined to the word.
const UNSPACED_SCRIPTS = "Han Hiragana Katakana Hangul Thai Lao Khmer Myanmar Tibetan".split(" ");
const UNSPACED = `[${UNSPACED_SCRIPTS.map((name) => `\\p{sc=${name}}`).join("")}ー\\p{ExtPict}]`;
const LETTER = `(?:(?!${UNSPACED})[\\p{L}\\p{N}\\p{M}])`;
const SEPARATOR = "[^\\p{L}\\p{N}]";
// "don't", "U.S" and "C++" are one word each.
const WORD = new RegExp(`${UNSPACED}+|${LETTER}+(?:['’.]${LETTER}+)*[+#]*`, "gu");
const QUOTED = /["“”„«「]([^"“”«»「」]*)["“”»」]/;
const IS_UNSPACED = new RegExp(UNSPACED, "u");

// The endings of an English singular and of its plural, and what must stand before them.
const PLURALS = [
  ["", "s", /..[^sui]$|^.[^sui]$|[aeo]u$|nu$|[xk]i$/],
  ["", "es", /.(s|x|z|ch|sh|o)$/],
  ["y", "ies", /[^aeiou]$/],
  ["f", "ves", /(l|ea|oa|ie)$/],
  ["fe", "ves", /(kni|wi|li)$/],
  ["is", "es", /(ys|cris|thes|nos)$/],
  ["man", "men", /^$|../],
  ["child", "children", /^/],
];
const NO_PAIR = new Set(["new", "news", "it", "its", "ha", "has", "wa", "was", "doe", "does"]);

function inflect(word) {
  if (NO_PAIR.has(word)) return [word];
  const swap = (ending, other, before) => {
    const stem = word.slice(0, word.length - ending.length);
    return word.endsWith(ending) && before.test(stem) ? [stem + other] : [];
  };
  const others = PLURALS.flatMap(([one, many, before]) => [
    ...swap(one, many, before),
    ...swap(many, one, before),
  ]);
  return [word, ...others];
}

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/['’]/g, "['’]");

// The look back comes after the word, so that the engine can skip ahead to its first letters.
const wholeWord = (source) => `(?:${source})(?!${LETTER})(?<!${LETTER}(?:${source}))`;

function wordPattern(word) {
  if (IS_UNSPACED.test(word)) return literal(word);
  return wholeWord([word, ...inflect(word.toLowerCase())].map(literal).join("|"));
}

const phrasePattern = (words) =>
  words
    .map((word) => (IS_UNSPACED.test(word) ? literal(word) : wholeWord(literal(word))))
    .join(`${SEPARATOR}*`);

// One pattern for each thing that a text must hold.
function parseQuery(query) {
  const sources = query.split(QUOTED).flatMap((part, at) => {
    const words = part.match(WORD) ?? [];
    return at % 2 && words.length ? [phrasePattern(words)] : words.map(wordPattern);
  });
  return sources.length ? sources : [literal(query)];
}

const listWords = (text) => text.toLowerCase().match(WORD) ?? [];

// The nodes whose title, name or words are the whole of a query of several words.
function findPasted(query) {
  const words = listWords(query);
  const isQuery = (name) => String(listWords(name)) === String(words);
  const names = (node) => [node.name, node.wordName ?? "", node.words.join(" ")];
  return words.length < 2 ? [] : nodes.filter((node) => node !== root && names(node).some(isQuery));
}

// What a query finds: documents by their text, or failing that, those of the nodes that it names.
function search(query) {
  const sources = parseQuery(query);
  const patterns = sources.map((source) => new RegExp(source, "iu"));
  const holds = (text) => patterns.every((pattern) => pattern.test(text));
  const pattern = new RegExp(sources.join("|"), "giu");
  const isMatch = (points.text ?? []).map(holds);
  const pasted = findPasted(query);
  const describe = (node) => [node.name, ...node.words].join(" | ");
  const named = pasted.length
    ? pasted
    : nodes.filter((node) => node !== root && holds(describe(node)));
  const isWanted = pasted.length ? memberTest(...pasted) : () => true;
  const hasMatch = isMatch.some((matches, point) => matches && isWanted(point));
  const isByName = !points.text || (named.length > 0 && !hasMatch);
  return { isByName, pattern, has: isByName ? memberTest(...named) : (point) => isMatch[point] };
}
