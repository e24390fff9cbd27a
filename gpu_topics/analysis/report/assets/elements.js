// Builds the page's elements. Strings only ever become text nodes, so no content is read as markup.

const byId = (id) => document.getElementById(id);

// As in element("td.number", { title: "Size" }, "12"). Children that are false or null are skipped.
function element(selector, properties, ...children) {
  const [tag, ...names] = selector.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (names.length) made.classList.add(...names);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

// Replaces the children. An element that had the focus hands it to its successor of the same id.
function refill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.id;
  parent.replaceChildren(...children.flat().filter(Boolean));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

const dot = (node, color = colorOf(node)) => element("span.dot", { style: `background: ${color}` });
const userText = (text) => element("bdi", {}, text);

function bar(share, color) {
  return element("span.bar", { style: `width: ${100 * share}%; background: ${color}` });
}

function section(title, ...children) {
  const parts = children.flat().filter(Boolean);
  return parts.length ? element("section", {}, element("h3", {}, title), parts) : null;
}
