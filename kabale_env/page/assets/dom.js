// Text enters the page only through append(), which never parses it.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const range = (length) => [...Array(length).keys()];
const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
const GREEN = "#1f7a4d", BLUE = "#27488c", RED = "#c8202f", INK = "#1c2128";

// Scrolls the list alone, where scrollIntoView would move the page too.
function keepInView(list, item) {
  const outer = list.getBoundingClientRect(), inner = item.getBoundingClientRect();
  if (inner.top < outer.top + 30 || inner.bottom > outer.bottom - 30)
    list.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}
