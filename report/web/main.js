// Draws the page for the address that is open, and keeps it up to date.

import { campaignView } from "./campaign.js";
import { clusterView } from "./cluster.js";
import { ask, Campaign, IS_LIVE, Refusal } from "./data.js";
import { h, morph, redraw } from "./dom.js";
import { button, notice } from "./widgets.js";

const POLL_MS = 1000;
/** A page that is dear to refresh waits this many times as long as that took. */
const REST_FACTOR = 4;

/** @type {{cluster: Cluster | null, campaign: Campaign | null, trouble: Error | null, draws: number, timer: number}} */
const app = { cluster: null, campaign: IS_LIVE ? null : new Campaign(""), trouble: null, draws: 0, timer: 0 };

/** Gives what follows the campaign's id in the address. */
function route() {
  const steps = location.hash.split("/").slice(1);
  if (!IS_LIVE) return steps;
  const id = steps[0] === "campaigns" ? steps[1] : undefined;
  if (id !== app.campaign?.id) app.campaign = id ? new Campaign(id) : null;
  return steps.slice(2);
}

/** @param {string | null} theme */
function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  const isDark =
    (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) ===
    "dark";
  setTheme(isDark ? "light" : "dark");
  storage()?.setItem("morphgrid-theme", isDark ? "light" : "dark");
}

/** CI servers often show a report in a sandbox, where asking for storage throws. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

function topBar() {
  const squares = [0, 1, 2].map((at) => h("rect", { x: 11 * (at % 2), y: 11 * (at >> 1), width: 9, height: 9, rx: 2 }));
  const logo = h(
    "svg",
    { viewBox: "0 0 20 20", "aria-hidden": "true" },
    squares,
    h("circle", { cx: 15.5, cy: 15.5, r: 4.5 }),
  );
  const half = [h("circle", { cx: 8, cy: 8, r: 6.5 }), h("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z" })];
  const isCutOff = app.trouble && !(app.trouble instanceof Refusal);
  const [state, tone] = !IS_LIVE ? ["report", "plain"] : isCutOff ? ["not connected", "wary"] : ["live", "good"];
  return h(
    "header.bar",
    {},
    h("a.brand", { href: "#/" }, logo, "morphgrid"),
    IS_LIVE && app.campaign && h("a", { href: "#/cluster" }, "Cluster"),
    h("span.connection", {}, h(`i.swatch.${tone}`), state),
    button(h("svg", { viewBox: "0 0 16 16" }, half), switchTheme, {
      class: "theme",
      "aria-label": "Switch between light and dark",
    }),
  );
}

/** @param {Error} trouble */
function explained(trouble) {
  if (trouble instanceof Refusal) return `The coordinator says: ${trouble.message}`;
  return app.cluster?.only
    ? "This run has ended. To keep its page up, give it --hold; or --out DIR for the same views as a file."
    : "The coordinator cannot be reached. This is what it last said, and the page keeps trying.";
}

/** @param {boolean} [hasMoved] */
async function draw(hasMoved) {
  const [turn, steps] = [++app.draws, route()];
  let content = null;
  try {
    if (app.campaign) content = await campaignView(app.campaign, steps);
    else if (app.cluster) [content, document.title] = [clusterView(app.cluster), "morphgrid"];
  } catch (error) {
    app.trouble = /** @type {Error} */ (error);
  }
  if (turn !== app.draws) return;
  const trouble = h("div.notices", { role: "alert" }, app.trouble && notice("wary", explained(app.trouble)));
  morph(
    document.getElementById("page") ?? document.body,
    h("div", { id: "page" }, topBar(), h("main", {}, trouble, content)),
  );
  for (const canvas of document.querySelectorAll("canvas")) Reflect.get(canvas, "onpaint")?.(canvas);
  if (!hasMoved) return;
  document.querySelector(".line[aria-current]")?.scrollIntoView({ block: "center" });
  const item = document.querySelector(".list [aria-current]");
  if (item instanceof HTMLElement)
    item.parentElement?.scrollTo({ top: item.offsetTop - item.parentElement.clientHeight / 2 });
}

async function poll() {
  const began = performance.now();
  try {
    route();
    if (!app.cluster || !app.campaign) app.cluster = await ask("ui/cluster");
    if (app.cluster?.only && location.hash.length < 3) location.replace(`#/campaigns/${app.cluster.only}`);
    await app.campaign?.refresh();
    if (app.cluster?.only && app.campaign?.status?.ended) await app.campaign.stockUp();
    app.trouble = null;
  } catch (error) {
    app.trouble = /** @type {Error} */ (error);
  }
  await draw();
  clearTimeout(app.timer);
  // Nobody looks at a hidden tab, but a `run` will not be there to ask later.
  const rest = Math.max(POLL_MS, REST_FACTOR * (app.trouble ? 0 : performance.now() - began));
  if (!document.hidden || app.cluster?.only) app.timer = setTimeout(poll, rest);
}

/** An element with `data-KEY` names the address that the key leads to.
 * @param {KeyboardEvent} event */
function followKey(event) {
  if (event.key === "Escape" && event.target instanceof HTMLInputElement) event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement) return;
  const field = event.key === "/" && document.querySelector("input");
  const address =
    /^[a-z0-9]$/.test(event.key) && document.querySelector(`[data-${event.key}]`)?.getAttribute(`data-${event.key}`);
  if (field) field.focus();
  if (address) location.assign(address);
  if (field || address) event.preventDefault();
}

setTheme(storage()?.getItem("morphgrid-theme") ?? null);
addEventListener("keydown", followKey);
addEventListener("redraw", () => draw());
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("hashchange", () => {
  const before = app.campaign;
  draw(true);
  if (app.campaign !== before) poll();
});
if (IS_LIVE) {
  document.addEventListener("visibilitychange", () => document.hidden || poll());
  poll();
}
draw(true);
