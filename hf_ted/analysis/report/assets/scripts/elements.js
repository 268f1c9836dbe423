// Making elements, and writing numbers. Users' text enters the page as text nodes only, never as markup.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const button = (attributes, ...children) => html("button", { type: "button", ...attributes }, ...children);

function refill(node, ...children) {
  node.replaceChildren();
  return filled(node, {}, children);
}

const SIGNS = { negative: "▼", neutral: "●", positive: "▲" };
const sign = (tone) => html("span", { class: `sign ${tone}`, role: "img", "aria-label": tone }, SIGNS[tone]);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
// Cut toward zero. Rounded, a neutral mood of −0.247 would show as the −0.25 that is called negative.
const twoDecimals = (value) => (Math.trunc(Math.abs(value) * 100 + 1e-6) / 100).toFixed(2);
function signed(mood) {
  return (Math.abs(mood) < 0.01 ? "" : mood < 0 ? "−" : "+") + twoDecimals(mood);
}
const number = (count) => count.toLocaleString("en");
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const spaced = (name) => String(name).replaceAll("_", " ");
const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1);
const note = (...children) => html("p", { class: "note" }, ...children);
const option = (value, chosen, words = value) => html("option", { value, selected: value === chosen && "" }, words);

function duration(seconds) {
  const [unit, size] = Object.entries({ days: 86400, h: 3600, min: 60, s: 0 }).find(([, each]) => seconds >= 2 * each);
  return `${Math.round(seconds / (size || 1))} ${unit}`;
}
