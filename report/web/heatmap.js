// The kill table, with a row for each relation and a column for each mutant. Where there are more mutants than
// room, a column stands for several, and shows their mean.

import { h } from "./dom.js";
import { FATES } from "./widgets.js";

const WIDEST_COLUMN = 30;
const NARROWEST_COLUMN = 3;
/** A canvas has a greatest height. */
const MOST_ROWS = 500;

/** @typedef {{relations: Relation[], rows: MutantRow[], chosen: number[], isMatrix: boolean}} Kills */

/** @param {Element} canvas @param {number} mutants */
function columnsOf(canvas, mutants) {
  const each = Math.ceil(mutants / Math.max(1, Math.floor(canvas.clientWidth / NARROWEST_COLUMN)));
  const columns = Math.ceil(mutants / each);
  return { each, columns, width: Math.min(canvas.clientWidth / columns, WIDEST_COLUMN) };
}

/** @param {HTMLCanvasElement} canvas @param {Kills} kills @param {number} current @param {number} rowHeight */
function paint(canvas, { relations, rows, chosen, isMatrix }, current, rowHeight) {
  const { each, columns, width } = columnsOf(canvas, chosen.length);
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  const context = canvas.getContext("2d");
  if (!context) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  /** @type {Record<string, string>} */
  const colours = {};
  for (const tone of ["good", "bad", "wary", "odd", "plain", "sunk", "ink"]) {
    canvas.style.color = `var(--${tone})`;
    colours[tone] = getComputedStyle(canvas).color;
  }
  const gap = width >= 8 ? 2 : 0;
  const fill = (
    /** @type {number} */ column,
    /** @type {number} */ y,
    /** @type {number} */ height,
    tone = "sunk",
    alpha = 1,
  ) => {
    const [from, to] = [column, column + 1].map((edge) => Math.round(edge * width));
    Object.assign(context, { fillStyle: colours[tone], globalAlpha: alpha });
    context.beginPath();
    context.roundRect(from, y, to - from - gap, height, gap ? 3 : 0);
    context.fill();
  };

  for (let column = 0; column < columns; column++) {
    const members = chosen.slice(column * each, (column + 1) * each).map((position) => rows[position]);
    const [heat, tones] = [new Float64Array(relations.length), new Map()];
    for (const [, fate, , , kills] of members) {
      tones.set(FATES[fate][1], (tones.get(FATES[fate][1]) ?? 0) + 1);
      for (const [relation, groups] of kills) {
        if (relation < heat.length)
          heat[relation] += isMatrix ? groups / Math.max(relations[relation].held, groups) : 1;
      }
    }
    let y = 0;
    for (const tone of ["bad", "wary", "odd", "plain", "good"].filter((it) => tones.has(it))) {
      const height = ((rowHeight - 2) * tones.get(tone)) / members.length;
      fill(column, y, height, tone, tone === "plain" ? 0.4 : 1);
      y += height;
    }
    for (const [relation, sum] of heat.entries()) {
      const top = (relation + 1) * rowHeight + 6;
      fill(column, top, rowHeight - 2);
      if (sum > 0) fill(column, top, rowHeight - 2, "good", 0.25 + (0.75 * sum) / members.length);
    }
  }
  Object.assign(context, { strokeStyle: colours.ink, globalAlpha: 1, lineWidth: 2 });
  context.strokeRect(
    Math.round(Math.floor(current / each) * width) + 1,
    1,
    Math.max(width - gap - 2, 1),
    canvas.clientHeight - 4,
  );
}

/** `current` and the argument of `link` are places among those that are `chosen`.
 * @param {Kills} kills @param {number} current @param {(place: number) => string} link */
export function heatMap(kills, current, link) {
  const [relations, mutants] = [kills.relations.slice(0, MOST_ROWS), kills.chosen.length];
  const rowHeight = relations.length > 16 ? 16 : 26;
  const go = (/** @type {number} */ place) => location.replace(link(Math.min(Math.max(place, 0), mutants - 1)));
  const onclick = (/** @type {MouseEvent & {currentTarget: Element}} */ event) => {
    const { each, width } = columnsOf(event.currentTarget, mutants);
    go(Math.floor(event.offsetX / width) * each);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const leap = Math.ceil(mutants / 20);
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -mutants, End: mutants }[
      event.key
    ];
    if (step === undefined) return;
    event.preventDefault();
    go(current + step);
  };
  const [id, fate] = kills.rows[kills.chosen[current]];
  const canvas = h("canvas", {
    role: "slider",
    tabindex: 0,
    "aria-label": "The kill table",
    "aria-valuemin": 1,
    "aria-valuemax": mutants,
    "aria-valuenow": current + 1,
    "aria-valuetext": `${id}: ${FATES[fate][0]}`,
    style: { height: `${(relations.length + 1) * rowHeight + 6}px` },
    onclick,
    onkeydown,
    onpaint: (/** @type {HTMLCanvasElement} */ own) => paint(own, { ...kills, relations }, current, rowHeight),
  });
  const names = relations.map(({ name }) => h("span", { title: name }, name));
  return h(
    "div.heatmap",
    { style: { "--row": `${rowHeight}px` } },
    h("div.names", {}, h("span.faint", {}, "fate"), names),
    canvas,
  );
}
