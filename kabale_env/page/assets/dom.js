// Text enters the page only through append(), which never parses it.
function fill(node, attributes, children = []) {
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
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const clamp = (number, low, high) => Math.max(low, Math.min(number, high));
const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

// Such as $12 or −$12. `plus` goes before a gain.
function dollars(amount, digits = 0, plus = "") {
  const size = Math.abs(amount).toFixed(digits);
  if (Number(size) === 0) return `$${size}`;
  return `${amount < 0 ? "−" : plus}$${size}`;
}

const GREEN = "#1f7a4d";
const BLUE = "#27488c";
const RED = "#c8202f";
const INK = "#1c2128";
const GREY = "#5d6861";

// Scrolls the list alone, where scrollIntoView would move the page too.
function keepInView(list, item) {
  const outer = list.getBoundingClientRect();
  const inner = item.getBoundingClientRect();
  if (inner.top < outer.top + 30 || inner.bottom > outer.bottom - 30) {
    list.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}
