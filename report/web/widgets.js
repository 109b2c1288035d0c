// The small pieces that several views are made of.

import { h, redraw } from "./dom.js";
import { percent, thousands } from "./format.js";

/** @typedef {import("./dom.js").Child} Content */

/** What each fate of a mutant is called, and its tone. @type {Record<string, [string, string]>} */
export const FATES = {
  killed: ["killed", "good"],
  unnoticed: ["changed unnoticed", "bad"],
  missed: ["no test failed", "bad"],
  unchanged: ["same outputs", "wary"],
  unreached: ["never reached", "odd"],
  equivalent: ["equivalent", "plain"],
  invalid: ["invalid", "plain"],
  unfinished: ["not settled", "plain"],
};

/** @param {string} text @param {string} tone */
export function badge(text, tone) {
  return h(`span.badge.${tone}`, {}, text);
}

/** @param {string} label @param {string} value @param {Content} detail @param {{tone?: string, href?: string}} [more] */
export function tile(label, value, detail, { tone = "", href } = {}) {
  const parts = [h("span.label", {}, label), h(`strong.${tone}`, {}, value), h("span.detail", {}, detail)];
  return h(href ? "a.card.tile" : "div.card.tile", { href }, parts);
}

/** @param {string} title @param {Content} aside @param {...Content} content */
export function card(title, aside, ...content) {
  return h("section.card", {}, h("header", {}, h("h2", {}, title), aside), ...content);
}

/** Shares of one whole, each with its tone.
 * @param {string} label @param {...[number, string]} shares */
export function meter(label, ...shares) {
  const parts = shares.filter(([share]) => share > 0);
  const bars = parts.map(([share, tone]) => h(`i.${tone}`, { style: { width: `${100 * share}%` } }));
  return h("span.meter", { role: "img", "aria-label": label, title: label }, bars);
}

/** @param {Covered | null} part */
export function coveredShare(part) {
  return part?.total ? percent(part.covered / part.total) : "–";
}

/** A heading that ends with `>` has its column set to the right.
 * @param {string[]} headings @param {Content[][]} rows @param {number} [current] */
export function table(headings, rows, current) {
  const side = (/** @type {number} */ column) => (headings[column].endsWith(">") ? ".number" : "");
  const heads = headings.map((heading, column) => h(`th${side(column)}`, { scope: "col" }, heading.replace(/>$/, "")));
  const lines = rows.map((cells, at) =>
    h(
      at === current ? "tr.current" : "tr",
      {},
      cells.map((cell, column) => h(`td${side(column)}`, {}, cell)),
    ),
  );
  return h("div.scroller", {}, h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines)));
}

/** @param {number} number @param {string} [tone] */
export function count(number, tone = "") {
  return h(`span.${number ? tone : "faint"}`, {}, thousands(number));
}

/** @param {string} tone @param {...Content} content */
export function notice(tone, ...content) {
  return h(`p.notice.${tone}`, {}, ...content);
}

/** @param {string} text */
export function nothing(text) {
  return h("p.nothing", {}, text);
}

/** Shows a change of state at once.
 * @param {Content} label @param {() => void} change @param {import("./dom.js").Properties} [more] */
export function button(label, change, more = {}) {
  const onclick = () => {
    change();
    redraw();
  };
  return h("button", { type: "button", onclick, ...more }, label);
}

/** @param {string} label @param {string} text @param {(text: string) => void} change */
export function search(label, text, change) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => {
    change(event.target.value);
    redraw();
  };
  return h("input", { type: "search", placeholder: label, "aria-label": label, value: text, oninput });
}

/** Links to the pages before and after that which begins at `first`.
 * @param {number} first @param {number} size @param {number} all @param {(first: number) => string} link */
export function pager(first, size, all, link) {
  const step = (/** @type {string} */ label, /** @type {number} */ to) =>
    to >= 0 && to < all ? h("a.button", { href: link(to) }, label) : h("a.button", { "aria-disabled": "true" }, label);
  const range = `${thousands(first + 1)}–${thousands(Math.min(first + size, all))} of ${thousands(all)}`;
  return (
    all > size && h("div.pager", {}, step("Previous", first - size), h("span", {}, range), step("Next", first + size))
  );
}

/** The keys that lead to the item before and after the current one, anywhere on the page.
 * @param {string | undefined} before @param {string | undefined} after */
export function neighbours(before, after) {
  return h("span.keys", { "data-k": before, "data-j": after }, h("kbd", {}, "j"), h("kbd", {}, "k"), " next, previous");
}
