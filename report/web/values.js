// Inputs and outputs side by side, as marked text and as pictures.

import { h } from "./dom.js";
import { nothing } from "./widgets.js";

/** @typedef {import("./data.js").Campaign} Owner */

/** @param {string} base64 */
function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/** Null for a file that the browser cannot decode.
 * @param {Picture} picture @returns {Promise<ImageData | null>} */
async function pixelsOf(picture) {
  if ("rgb" in picture) {
    const [rgb, pixels] = [bytesOf(picture.rgb), new ImageData(picture.width, picture.height)];
    pixels.data.set(pixels.data.map((_, at) => (at % 4 === 3 ? 255 : rgb[at - (at >> 2)])));
    return pixels;
  }
  const image = Object.assign(new Image(), { src: picture.url });
  if (
    !(await image.decode().then(
      () => true,
      () => false,
    ))
  )
    return null;
  const shrink = Math.min(1, 1024 / Math.max(image.naturalWidth, image.naturalHeight));
  const [width, height] = [image.naturalWidth, image.naturalHeight].map((side) => Math.ceil(side * shrink));
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context?.drawImage(image, 0, 0, width, height);
  return context?.getImageData(0, 0, width, height) ?? null;
}

/** The largest difference is made the brightest, so that even a slight one shows.
 * @param {ImageData} left @param {ImageData} right */
function differenceOf(left, right) {
  const gap = (/** @type {number} */ at) => Math.abs(left.data[at] - right.data[at]);
  const gaps = new Uint8Array(left.width * left.height).map((_, pixel) =>
    Math.max(gap(4 * pixel), gap(4 * pixel + 1), gap(4 * pixel + 2), gap(4 * pixel + 3)),
  );
  const [widest, pixels] = [gaps.reduce((a, b) => Math.max(a, b), 1), new ImageData(left.width, left.height)];
  pixels.data.set(pixels.data.map((_, at) => (at % 4 === 3 ? 255 : ([255, 170, 40][at % 4] * gaps[at >> 2]) / widest)));
  return pixels;
}

/** @param {ImageData} pixels @param {string} caption */
function figure(pixels, caption) {
  const onpaint = (/** @type {HTMLCanvasElement} */ canvas) => canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  const { width, height } = pixels;
  const style = { width: `${(176 * width) / Math.max(width, height)}px` };
  const canvas = h("canvas", { width, height, role: "img", "aria-label": caption, style, onpaint });
  return h("figure", {}, canvas, h("figcaption", {}, caption));
}

/** @param {Shown} value @param {Shown | undefined} partner */
async function pictures(value, partner) {
  const [own, other] = await Promise.all([value, partner].map((it) => it?.picture && pixelsOf(it.picture)));
  if (!own) return null;
  const isComparable = other && other.width === own.width && other.height === own.height;
  return h("div.pictures", {}, figure(own, value.name), isComparable && figure(differenceOf(other, own), "difference"));
}

/** @param {WholeValue} value */
function save({ name, text, base64 }) {
  const href = URL.createObjectURL(new Blob([text ?? bytesOf(base64 ?? "")], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Owner} campaign @param {string} part @param {HTMLElement} source */
async function download(campaign, part, source) {
  try {
    save(await campaign.part(part));
  } catch (error) {
    source.textContent = `Cannot download: ${error instanceof Error ? error.message : error}`;
  }
}

const MOST_SHOWN_OF_A_FILE = 20_000;

/** @param {FindingFile} file */
export function fileBox(file) {
  const { name, text } = file;
  return h(
    "div.value",
    {},
    h(
      "header",
      {},
      h("code", {}, name),
      h("span.faint", {}, text.length > MOST_SHOWN_OF_A_FILE ? "file · cut" : "file"),
      h("button.quiet", { type: "button", onclick: () => save(file), "aria-label": `Download ${name}` }, "Download"),
    ),
    h("pre", { tabindex: 0 }, text.slice(0, MOST_SHOWN_OF_A_FILE)),
  );
}

/** @param {Owner} campaign @param {Shown} value @param {Shown} [partner] */
export async function valueBox(campaign, value, partner) {
  const { name, kind, pieces, is_cut, whole, note } = value;
  const onclick = (/** @type {{target: HTMLElement}} */ event) => download(campaign, whole ?? "", event.target);
  const drawn = await pictures(value, partner);
  const text = h(
    "pre",
    { tabindex: 0 },
    pieces.map((piece, at) => (at % 2 ? h("mark", {}, piece) : piece)),
  );
  return h(
    "div.value",
    {},
    h(
      "header",
      {},
      h("code", {}, name),
      h("span.faint", {}, [kind, is_cut && !drawn && "cut", note].filter(Boolean).join(" · ")),
      whole && h("button.quiet", { type: "button", onclick, "aria-label": `Download ${name}` }, "Download"),
    ),
    drawn,
    // The bytes of an image file say nothing to a reader.
    !(drawn && value.is_a_file) && text,
  );
}

/** @param {Owner} campaign @param {Pair} pair @param {[string, string]} titles @param {string} absent */
export async function sideBySide(campaign, { left, right }, titles, absent) {
  const columns = [left, right].map(async (values, side) => {
    const boxes = await Promise.all(values.map((value) => valueBox(campaign, value, left[value.partner ?? -1])));
    return h(side ? "div.after" : "div.before", {}, h("h3", {}, titles[side]), boxes.length ? boxes : nothing(absent));
  });
  return h("div.pair", {}, await Promise.all(columns));
}
