// A line chart over the time at work. The pointer or the arrow keys read values off it.

import { h, redraw } from "./dom.js";
import { duration } from "./format.js";
import { card } from "./widgets.js";

const FRAME = { width: 520, height: 168, left: 44, right: 14, top: 10, bottom: 22 };
const TIME_STEPS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200,
];

/** The chart that is being read, and at which point. @type {{title: string, at: number} | null} */
let reading = null;

/** A round step that reaches `most` in at most four.
 * @param {number} most */
function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  return power * ([1, 2, 5, 10].find((factor) => 4 * factor * power >= most) ?? 10);
}

/** @param {number} step @param {number} most */
function ticks(step, most) {
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, at) => at * step);
}

/**
 * @typedef {{name: string, tone: string, values: number[]}} Series
 * @param {string} title @param {number[]} times @param {Series[]} series
 * @param {{shown: (value: number) => string, top?: number, isCount?: boolean}} scale
 */
export function chart(title, times, series, { shown, top, isCount }) {
  const { width, height, left, right, bottom } = FRAME;
  const most = top ?? (Math.max(...series.flatMap((line) => line.values)) || 1);
  const step = top ? top / 4 : Math.max(roundStep(most), isCount ? 1 : 0);
  const [ceiling, end] = [step * Math.ceil(most / step), times.at(-1) || 1];
  const x = (/** @type {number} */ time) => +(left + ((width - left - right) * time) / end).toFixed(1);
  const y = (/** @type {number} */ value) =>
    +(height - bottom - ((height - bottom - FRAME.top) * value) / ceiling).toFixed(1);

  const isRead = reading?.title === title;
  const at = Math.min(reading && isRead ? reading.at : Infinity, times.length - 1);
  const read = (/** @type {number | null} */ point) => {
    reading = point === null ? null : { title, at: Math.max(point, 0) };
    redraw();
  };
  const onpointermove = (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const gaps = times.map((time) => Math.abs(x(time) - ((event.clientX - box.left) * width) / box.width));
    read(gaps.indexOf(Math.min(...gaps)));
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const point = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: times.length - 1 }[event.key];
    if (point === undefined) return;
    event.preventDefault();
    read(point);
  };

  const levels = ticks(step, ceiling).map((value) => [
    h("line.grid", { x1: left, x2: width - right, y1: y(value), y2: y(value) }),
    h("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, shown(value)),
  ]);
  const timeStep = TIME_STEPS.find((seconds) => 5 * seconds >= end) ?? 86400 * roundStep(end / 86400 + 3);
  const moments = ticks(timeStep, end).map((time) =>
    h("text", { x: x(time), y: height - 4, "text-anchor": x(time) > width - 30 ? "end" : "middle" }, duration(time)),
  );
  const lines = series.map(({ tone, values }, position) => {
    const points = values.map((value, point) =>
      isCount ? `H${x(times[point])}V${y(value)}` : `L${x(times[point])},${y(value)}`,
    );
    const path = `M${x(times[0])},${y(values[0])}${points.join("")}`;
    return h(
      `g.${tone}`,
      {},
      position === 0 && h("path.area", { d: `${path}V${y(0)}H${x(times[0])}Z` }),
      h("path.stroke", { d: path }),
      h("circle", { cx: x(times[at]), cy: y(values[at]), r: 3.5 }),
    );
  });

  const legend = series.map(({ name, tone, values }) =>
    h("span", {}, h(`i.swatch.${tone}`), h("b", {}, shown(values[at])), ` ${name}`),
  );
  const label = `${title} after ${duration(times[at])}: ${series.map((line) => `${shown(line.values[at])} ${line.name}`).join(", ")}`;
  const leave = () => read(null);
  const plot = h(
    "svg.chart",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": label,
      tabindex: 0,
      onpointermove,
      onkeydown,
      onpointerleave: leave,
      onblur: leave,
    },
    levels,
    moments,
    lines,
    isRead && h("line.cursor", { x1: x(times[at]), x2: x(times[at]), y1: FRAME.top, y2: y(0) }),
  );
  return card(title, h("span.legend", {}, isRead && h("span", {}, `at ${duration(times[at])}`), legend), plot);
}
