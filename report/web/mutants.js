// The kill table, the list of mutants, and the one that is open.

import { h } from "./dom.js";
import { counted, percent, thousands } from "./format.js";
import { heatMap } from "./heatmap.js";
import { badge, button, card, FATES, neighbours, nothing, pager, search, table } from "./widgets.js";

const MUTANTS_A_PAGE = 20;
const mutantFilter = { text: "", fate: "" };
/** Filtering 100,000 at every key would be felt.
 * @type {{rows: MutantRow[], key: string, chosen: number[], counts: Map<string, number>} | null} */
let lastChoice = null;

/** @param {MutantRow[]} rows */
function choose(rows) {
  const key = JSON.stringify(mutantFilter);
  if (lastChoice?.rows !== rows || lastChoice.key !== key) {
    const text = mutantFilter.text.toLowerCase();
    lastChoice = { rows, key, chosen: [], counts: new Map() };
    for (const [position, [id, fate]] of rows.entries()) {
      if (text && !id.toLowerCase().includes(text)) continue;
      lastChoice.counts.set(fate, (lastChoice.counts.get(fate) ?? 0) + 1);
      if (fate === (mutantFilter.fate || fate)) lastChoice.chosen.push(position);
    }
  }
  return lastChoice;
}

/** For a link from elsewhere, whose mutant a filter must not hide. */
export function showAllMutants() {
  Object.assign(mutantFilter, { text: "", fate: "" });
}

/** @param {string} diff */
function diffView(diff) {
  const lines = diff.trimEnd().split("\n");
  const isHeader = (/** @type {number} */ at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
  const rows = lines.map((line, at) => {
    if (isHeader(at)) return null;
    if (isHeader(at - 1)) return h("span.faint", {}, line.slice(4));
    return h(`span.${{ "-": "removed", "+": "added" }[line[0]] ?? "faint"}`, {}, line);
  });
  return h("pre.diff", { tabindex: 0 }, rows);
}

/** @param {import("./data.js").Campaign} campaign @param {Summary} summary @param {MutantRow} row @param {MutantDetails} details */
function mutantView(campaign, { relations, files, mutation }, [id, fate, file, line, kills], details) {
  const { diff, why, change, duplicate_of, fdr } = details;
  const killers = kills.map(([relation, groups]) => {
    const figures = [mutation?.mode === "matrix" && counted(groups, "group"), fdr[relation] && percent(fdr[relation])];
    return badge([relations[relation].name, ...figures].filter(Boolean).join(" · "), "good");
  });
  const entries = change && [
    ["For", change.input],
    ["the original gives", change.original],
    ["and the mutant", change.mutant],
  ];
  return h(
    "section.card.mutant",
    {},
    h("header", {}, h("h2", {}, h("code", {}, id)), badge(...FATES[fate])),
    h(
      "div.body",
      {},
      diff && diffView(diff),
      killers.length > 0 && h("p.tags", {}, h("span.faint", {}, "Killed by"), killers),
      why && (fate === "invalid" ? h("pre.message", {}, why) : h("p", {}, `It survived: ${why}.`)),
      duplicate_of && h("p", {}, "It compiles to the code of ", h("code", {}, duplicate_of), "."),
      entries &&
        h(
          "dl",
          {},
          entries.map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]),
        ),
      file !== null &&
        h(
          "p",
          {},
          h("a", { href: campaign.link("code", file, line ?? 1) }, `Show in ${files[file]?.path}, line ${line}`),
        ),
    ),
  );
}

/** @param {import("./data.js").Campaign} campaign @param {Summary} summary @param {string[]} steps */
export async function mutantsView(campaign, summary, [wanted]) {
  /** @type {KillTable} */
  const [chunk, rows] = await campaign.part("mutants");
  const asides = summary.mutation?.asides.map((aside) => h("p.faint", {}, aside)) ?? [];
  if (!rows.length) return [h("section.card", {}, nothing("There are no mutants."), h("div.body", {}, asides))];
  const { chosen, counts } = choose(rows);
  const place = Math.max(chosen.indexOf(Number(wanted)), 0);
  const link = (/** @type {number} */ to) => (to in chosen ? campaign.link("mutants", chosen[to]) : "");

  const fates = Object.entries(FATES).filter(([fate]) => counts.has(fate) || fate === mutantFilter.fate);
  const switches = fates.map(([fate, [label, tone]]) => {
    const isOn = mutantFilter.fate === fate;
    const content = [h(`i.swatch.${tone}`), `${label} `, h("b", {}, thousands(counts.get(fate) ?? 0))];
    return button(content, () => (mutantFilter.fate = isOn ? "" : fate), { "aria-pressed": String(isOn) });
  });
  const filters = h(
    "div.filters",
    {},
    h("span.tags", {}, switches),
    search("Filter by id", mutantFilter.text, (text) => (mutantFilter.text = text)),
  );
  // Another tool's mutants are killed by no relation.
  const mode = summary.relations.length ? summary.mutation?.mode : null;
  const hint = {
    matrix: "Stronger is a larger share of groups that kill",
    quick: "Only each mutant's first kill is known",
  }[mode ?? ""];
  const map = chosen.length
    ? heatMap({ relations: summary.relations, rows, chosen, isMatrix: mode === "matrix" }, place, link)
    : nothing("No mutant matches.");
  const kills = card(
    mode ? "Which relation kills which mutant" : "Mutants",
    h("span.faint", {}, hint),
    h("div.body", {}, filters, map, asides),
  );
  if (!chosen.length) return [kills];

  const first = place - (place % MUTANTS_A_PAGE);
  const listed = chosen.slice(first, first + MUTANTS_A_PAGE).map((position, at) => {
    const [id, fate, , line, killers] = rows[position];
    return [
      h("a.clipped", { href: link(first + at), title: id }, h("code", {}, id)),
      badge(...FATES[fate]),
      line,
      killers.length || "–",
    ];
  });
  const list = h(
    "section.card",
    {},
    table(["Mutant", "Fate", "Line>", "Killers>"], listed, place - first),
    h("footer", {}, pager(first, MUTANTS_A_PAGE, chosen.length, link), neighbours(link(place - 1), link(place + 1))),
  );
  /** @type {MutantDetails[]} */
  const details = await campaign.part(`mutants/${Math.floor(chosen[place] / chunk)}`);
  return [
    kills,
    h("div.halves", {}, list, mutantView(campaign, summary, rows[chosen[place]], details[chosen[place] % chunk])),
  ];
}
