// One campaign: its heading, its tabs, and the view that is open.

import { analysisView } from "./analysis.js";
import { progressOf } from "./cluster.js";
import { codeView } from "./code.js";
import { IS_LIVE } from "./data.js";
import { h } from "./dom.js";
import { findingsView } from "./findings.js";
import { thousands } from "./format.js";
import { mutantsView } from "./mutants.js";
import { overview } from "./overview.js";
import { badge, nothing, notice } from "./widgets.js";

/** @param {import("./data.js").Campaign} campaign @param {string[]} route */
export async function campaignView(campaign, [wanted, ...steps]) {
  /** @type {Summary} */
  const summary = await campaign.part("summary");
  const tabs = [
    { name: "overview", view: overview },
    { name: "findings", view: findingsView, size: summary.findings.length },
    ...(summary.mutation ? [{ name: "mutants", view: mutantsView, size: summary.mutation.total }] : []),
    ...(summary.files.length ? [{ name: "code", view: codeView }] : []),
    ...(summary.has_analysis ? [{ name: "analysis", view: analysisView }] : []),
  ];
  const open = tabs.find((tab) => tab.name === wanted) ?? tabs[0];
  const links = tabs.map(({ name, size }, at) =>
    h(
      "a",
      {
        href: campaign.link(name),
        "aria-current": name === open.name && "page",
        [`data-${at + 1}`]: campaign.link(name),
        title: `Key ${at + 1}`,
      },
      h("span", {}, name),
      size !== undefined && badge(thousands(size), "plain"),
    ),
  );
  const content = await Promise.resolve(open.view(campaign, summary, steps)).catch((error) => [
    h("section.card", {}, nothing(`This cannot be shown: ${error.message}`)),
  ]);
  const status = campaign.status?.ended ? null : campaign.status;
  document.title = `${summary.name}: ${summary.verdict} · morphgrid`;
  return [
    h(
      "div.heading",
      {},
      h("h1", {}, summary.name),
      h("span", { role: "status" }, badge(summary.verdict, summary.state === "running" ? "accent" : summary.tone)),
      h("span.faint", {}, summary.id),
      h(
        "span.aside",
        {},
        status && progressOf(status),
        IS_LIVE &&
          h("a.button", { href: `api/v1/campaigns/${summary.id}/result`, download: "result.json" }, "result.json"),
      ),
    ),
    h("nav.tabs", { "aria-label": "Views" }, links),
    h(
      "div.notices",
      {},
      summary.error && notice("bad", summary.error),
      status?.message && notice("wary", status.message),
    ),
    h("div.view", { id: `view-${open.name}` }, content),
  ];
}
