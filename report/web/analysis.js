// Which relations are worth running: what each adds and costs, and how alike they are.

import { h } from "./dom.js";
import { percent, thousands } from "./format.js";
import { badge, button, card, meter, table } from "./widgets.js";

/** A larger table of pairs could not be read. */
const MOST_COMPARED = 40;
const DISTANCES = {
  jdmr: "0 where two kill the same mutants on the same sources, and 1 where they share no kill",
  dsmr: "The root mean square difference of their kill rates",
};
/** @type {keyof typeof DISTANCES} */
let shownDistance = "jdmr";

/** In the order that kills soonest. @param {Analysis} analysis */
function worthTable({ relations, order }) {
  const all = order.at(-1)?.killed || 1;
  const share = (/** @type {number | null} */ part) => (part === null ? "–" : percent(part));
  const turns = order.length ? order : relations.map(({ name }) => ({ relation: name, killed: 0 }));
  const rows = turns.map(({ relation, killed }, at) => {
    const own = relations.find(({ name }) => name === relation);
    const before = turns[at - 1]?.killed ?? 0;
    const kills = [
      meter(`${thousands(killed)} killed by then`, [before / all, "plain"], [(killed - before) / all, "good"]),
      thousands(killed - before),
      share(own?.rate ?? null),
    ];
    const name = h("span.tags", {}, relation, own?.is_chosen && badge("in the cheapest set", "good"));
    return [name, ...(order.length ? kills : []), own?.cost ?? "–", share(own?.paths ?? null)];
  });
  const ofKills = order.length ? ["Killed by then", "New kills>", "Mean kill rate>"] : [];
  return table(["Relation", ...ofKills, "A group costs>", "Paths differ>"], rows);
}

/** Clusters stand together. @param {Analysis} analysis */
function distanceCard({ clusters, pairs }) {
  const names = clusters.flat().slice(0, MOST_COMPARED);
  const known = new Map(pairs.map((pair) => [JSON.stringify([pair.a, pair.b].sort()), pair[shownDistance]]));
  const cell = (/** @type {string} */ a, /** @type {string} */ b) => {
    const distance = known.get(JSON.stringify([a, b].sort())) ?? null;
    if (distance === null) return h("span.faint", {}, "–");
    const style = { "--near": `${Math.round(50 * (1 - distance))}%` };
    return h("span.distance", { style, title: `${a} and ${b}` }, distance.toFixed(2));
  };
  const rows = names.map((a, at) => [`${at + 1}. ${a}`, ...names.map((b) => cell(a, b))]);
  const switches = /** @type {const} */ (["jdmr", "dsmr"]).map((name) =>
    button(name, () => (shownDistance = name), { "aria-pressed": String(shownDistance === name) }),
  );
  const rest = clusters.flat().length > names.length ? `. result.json has those past the first ${MOST_COMPARED}` : "";
  return card(
    "How far apart they are",
    h("span.tags", {}, switches),
    table(["Relation", ...names.map((_, at) => `${at + 1}>`)], rows),
    h("footer", {}, h("span.faint", {}, DISTANCES[shownDistance] + rest)),
  );
}

/** @param {import("./data.js").Campaign} campaign */
export async function analysisView(campaign) {
  /** @type {Analysis} */
  const analysis = await campaign.part("analysis");
  const advice = analysis.advice.map(([title, words]) => [h("dt", {}, title), h("dd", {}, words)]);
  return [
    advice.length > 0 && card("Which relations are worth running", null, h("div.body", {}, h("dl", {}, advice))),
    card(analysis.order.length ? "In the order that kills soonest" : "Relations", null, worthTable(analysis)),
    analysis.pairs.length > 0 && distanceCard(analysis),
  ];
}
