// Builds and updates elements. Strings only ever become text nodes and attribute values, and never markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void) | Record<string, string>>} Properties */

const SVG_TAGS = new Set(["svg", "g", "path", "line", "circle", "rect", "text"]);
const HANDLERS = ["onclick", "oninput", "onkeydown", "onpointermove", "onpointerleave", "onblur", "onpaint"];

/** Spells out the characters that are invisible, or that reorder the text around them.
 * @param {string} text */
function visible(text) {
  const spelt = (/** @type {string} */ found) => `\\u{${found.charCodeAt(0).toString(16)}}`;
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, spelt);
}

/** `tag` may go on with classes, as in `span.badge.good`. `onpaint` is called once a canvas is in the page.
 * @param {string} tag @param {Properties} [properties] @param {...Child} children @returns {Element} */
export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".").filter(Boolean);
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (typeof value === "function") Reflect.set(element, key, value);
    else if (value && typeof value === "object") {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : String(value));
  }
  for (const child of children.flat(2)) {
    if (child instanceof Node) element.append(child);
    else if (child !== false && child != null && child !== "") element.append(visible(String(child)));
  }
  return element;
}

/** Makes `old` look like `wanted` with few changes, so that focus, scrolling and selections survive an update.
 * @param {Node} old @param {Node} wanted */
export function morph(old, wanted) {
  if (old instanceof Text && wanted instanceof Text) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return;
  }
  if (
    !(old instanceof Element && wanted instanceof Element) ||
    old.tagName !== wanted.tagName ||
    old.id !== wanted.id
  ) {
    old.parentNode?.replaceChild(wanted, old);
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The page's policy allows styles from scripts, but not as attributes.
    else if (name === "style") /** @type {HTMLElement} */ (old).style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const handler of HANDLERS) Reflect.set(old, handler, Reflect.get(wanted, handler) ?? null);
  const [olds, news] = [[...old.childNodes], [...wanted.childNodes]];
  for (const [at, child] of news.entries()) {
    if (at < olds.length) morph(olds[at], child);
    else old.append(child);
  }
  for (const extra of olds.slice(news.length)) extra.remove();
}

/** Asks for the page to be drawn again from the present state. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}
