// The list of findings, and the one that is open.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { fileBox, sideBySide, valueBox } from "./values.js";
import { badge, button, neighbours, nothing, notice, pager, search } from "./widgets.js";

const FINDINGS_A_PAGE = 50;
let findingFilter = "";

/** @param {ListedFinding} finding */
function titleOf({ kind, class: ownClass, place, is_external, fails }) {
  const label = is_external ? kind : (ownClass ?? kind);
  return h("span.tags", {}, badge(label, fails ? "bad" : "wary"), h("b", {}, place));
}

/** @param {ListedFinding} finding */
function sizeOf({ count, is_external }) {
  return counted(count, is_external ? "shard" : "group");
}

/** @param {import("./data.js").Campaign} campaign @param {Finding} finding @param {Example} example */
async function exampleView(campaign, { kind, expect, is_external }, { inputs, outputs, lets, label, message }) {
  if (is_external) {
    const shown = await Promise.all(inputs.left.map((value) => valueBox(campaign, value)));
    return [shown, message && h("pre.message", { tabindex: 0 }, message)];
  }
  if (!inputs.left.length && !message) {
    return [nothing("Its values are too large to keep with every example. Shrinking or `replay` gives them.")];
  }
  const boxes = await Promise.all(lets.map((value) => valueBox(campaign, value)));
  return [
    await sideBySide(
      campaign,
      inputs,
      [label ? `Source, labelled ${label}` : "Source", "Follow-up"],
      "None was made or kept.",
    ),
    boxes.length > 0 && h("div.lets", {}, boxes),
    await sideBySide(campaign, outputs, ["Its output", "Its output"], "No output."),
    kind === "violation" && expect && h("div.claim", {}, h("span", {}, "This is false"), h("code", {}, expect)),
    message && h("pre.message", { tabindex: 0 }, message),
  ];
}

/** @param {import("./data.js").Campaign} campaign @param {Finding} finding @param {number} wanted */
async function findingView(campaign, finding, wanted) {
  const { id, about, cause, examples, files, replay, remark, schedule, shrunk } = finding;
  const open = examples[wanted] ? wanted : 0;
  const choices = examples.map(({ index }, at) =>
    h(
      "a",
      { href: campaign.link("findings", id, at), "aria-current": at === open && "true" },
      at ? `Index ${index}` : shrunk ? "Shrunk" : `Index ${index}, the first`,
    ),
  );
  const copy =
    navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(replay ?? ""), { class: "quiet" });
  return h(
    "section.card.finding",
    {},
    h(
      "header",
      {},
      h("h2", {}, titleOf(finding)),
      h("span.faint", {}, [sizeOf(finding), remark, id].filter(Boolean).join(" · ")),
    ),
    h(
      "div.body",
      {},
      about && h("p", {}, about),
      cause !== null && h("p", {}, h("span.faint", {}, "Cause "), h("code", {}, cause)),
      schedule && h("p", {}, h("span.faint", {}, "Schedule "), schedule),
      examples.length > 1 && h("nav.choices", { "aria-label": "Examples" }, choices),
      open === 0 && files.map(fileBox),
      await exampleView(campaign, finding, examples[open]),
      replay !== null && h("div.command", {}, h("code", {}, replay), copy),
    ),
  );
}

/** @param {import("./data.js").Campaign} campaign @param {Summary} summary @param {string[]} steps */
export async function findingsView(campaign, { findings, state }, [wanted, example]) {
  if (!findings.length)
    return [h("section.card", {}, nothing(state === "running" ? "Nothing is found so far." : "Nothing was found."))];
  const matches = (/** @type {ListedFinding} */ { id, kind, class: ownClass, relation, cause, remark }) =>
    [id, kind, ownClass, relation, cause, remark].join(" ").toLowerCase().includes(findingFilter.toLowerCase());
  const chosen = findings.filter(matches);
  const place = Math.max(
    chosen.findIndex((finding) => finding.id === wanted),
    0,
  );
  const first = place - (place % FINDINGS_A_PAGE);
  const link = (/** @type {number} */ to) => chosen[to] && campaign.link("findings", chosen[to].id);
  const items = chosen
    .slice(first, first + FINDINGS_A_PAGE)
    .map((finding, at) =>
      h(
        "a",
        { href: link(first + at), "aria-current": first + at === place && "true" },
        titleOf(finding),
        h("small", {}, [sizeOf(finding), finding.remark].filter(Boolean).join(" · ")),
        h("code.clipped", {}, finding.cause ?? finding.source),
      ),
    );
  const list = h(
    "section.card.list",
    {},
    h(
      "header",
      {},
      search("Filter findings", findingFilter, (text) => (findingFilter = text)),
    ),
    h("nav", { "aria-label": "Findings" }, items),
    h("footer", {}, pager(first, FINDINGS_A_PAGE, chosen.length, link), neighbours(link(place - 1), link(place + 1))),
  );
  const isUnknown = wanted && !findings.some((finding) => finding.id === wanted);
  const open = chosen.length
    ? await findingView(campaign, await campaign.part(`findings/${chosen[place].id}`), Number(example))
    : h("section.card", {}, nothing("No finding matches."));
  return [
    h("div.notices", {}, isUnknown && notice("wary", `There is no finding ${wanted}.`)),
    h("div.split", {}, list, open),
  ];
}
