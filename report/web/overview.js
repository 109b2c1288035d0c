// A campaign at a glance: its figures, its course, and its relations.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { compact, counted, duration, percent, thousands, total } from "./format.js";
import { badge, card, count, coveredShare, meter, notice, table, tile } from "./widgets.js";

/** @param {import("./data.js").Campaign} campaign @param {Summary} summary */
function figures(campaign, { checks, unit, tests, findings, coverage, neural, mutation, seconds, baseline }) {
  const all = total(checks);
  const failing = findings.filter((finding) => finding.fails).length;
  const rate = `in ${duration(seconds)}`;
  const branches = coverage?.branches.total ? `${coveredShare(coverage.branches)} of branches` : "no branches";
  const isShort = mutation?.score != null && mutation.score < (mutation.min_score ?? 0);
  return h(
    "div.tiles",
    {},
    tile(`${unit}s`, thousands(all), all ? `${percent(checks.held / all)} held, ${rate}` : rate),
    tile("Findings", thousands(findings.length), baseline ?? `in ${counted(checks.violated + checks.failed, unit)}`, {
      tone: failing ? "bad" : findings.length ? "wary" : "",
      href: campaign.link("findings"),
    }),
    tests &&
      tile(
        "Tests passed",
        thousands(tests.passed),
        `${thousands(tests.failed)} failed, ${thousands(tests.skipped)} skipped`,
      ),
    neural &&
      tile("Failing sources", thousands(neural.failing_sources), `of ${thousands(neural.sources)} tried`, {
        href: campaign.link("findings"),
      }),
    coverage &&
      tile("Line coverage", coveredShare(coverage.lines), branches, {
        href: campaign.link("code"),
      }),
    mutation &&
      tile(
        "Mutation score",
        mutation.score === null ? "–" : percent(mutation.score),
        [
          `${thousands(mutation.killed)} of ${thousands(mutation.valid)} killed`,
          isShort && `; ${percent(mutation.min_score ?? 0)} is required`,
        ],
        { tone: isShort ? "bad" : "", href: campaign.link("mutants") },
      ),
  );
}

/** Tallies come in lumps, so a rate is taken over several commits.
 * @param {Moment[]} history */
function throughput(history) {
  const last = history[history.length - 1];
  const marks = [history[0]];
  for (const moment of history) {
    const least = Math.max(last.seconds / 40, 1);
    if (moment.seconds - marks[marks.length - 1].seconds >= least && last.seconds - moment.seconds >= least)
      marks.push(moment);
  }
  marks.push(last);
  const rates = (/** @type {(moment: Moment) => number} */ of) =>
    marks.map((_, at) => {
      const [from, to] = [marks[Math.max(at, 1) - 1], marks[Math.max(at, 1)]];
      // A budget can drop groups that were counted.
      return Math.max(of(to) - of(from), 0) / (to.seconds - from.seconds);
    });
  const series = [
    { name: "calls/s", tone: "accent", values: rates((moment) => moment.calls) },
    { name: "groups/s", tone: "good", values: rates((moment) => total(moment.groups)) },
  ];
  return chart(
    "Throughput",
    marks.map((moment) => moment.seconds),
    series,
    { shown: compact },
  );
}

/** @param {Summary} summary */
function plots({ history, coverage, mutation }) {
  if (history.length < 2 || history[history.length - 1].seconds <= history[0].seconds) return null;
  const times = history.map((moment) => moment.seconds);
  const line = (
    /** @type {string} */ name,
    /** @type {string} */ tone,
    /** @type {(moment: Moment) => number} */ of,
  ) => ({
    name,
    tone,
    values: history.map(of),
  });
  const share = (/** @type {Covered} */ part) => part.covered / (part.total || 1);
  const covered = [
    line("lines", "good", (it) => share(it.lines)),
    line("branches", "accent", (it) => share(it.branches)),
  ];
  // The calls of shrinking are not counted.
  const shrinking = history.findIndex((moment) => moment.phase === "shrinking");
  const asCounts = { shown: compact, isCount: true };
  return h(
    "div.plots",
    {},
    throughput(history.slice(0, shrinking > 0 && history[shrinking].seconds > times[0] ? shrinking + 1 : undefined)),
    chart("Findings", times, [line("found", "bad", (it) => it.findings)], asCounts),
    coverage &&
      chart("Coverage", times, covered.slice(0, coverage.branches.total ? 2 : 1), {
        shown: percent,
        top: 1,
        isCount: true,
      }),
    mutation && chart("Mutants", times, [line("killed", "good", (it) => it.killed)], asCounts),
  );
}

/** @param {Summary} summary */
function relationTable({ relations, count: all, neural, selection }) {
  const hasScores = relations.some((relation) => relation.killed !== null);
  const rows = relations.map((relation) => {
    const { name, about, expect, held, violated, failed, skipped, killed, mutation_score } = relation;
    // Under [fuzz], relations take turns along the indices, and under [select] each has what it was given.
    const indices = selection ? held + violated + failed + skipped : neural?.guided ? all / relations.length : all;
    const tone = relation.is_over_allowance ? "bad" : "wary";
    const label = `${percent(held / (indices || 1))} held`;
    return [
      [h("b", {}, name), h("small.clipped", { title: expect }, about ?? h("code", {}, expect))],
      meter(
        label,
        [held / indices, "good"],
        [violated / indices, tone],
        [failed / indices, "odd"],
        [skipped / indices, "plain"],
      ),
      count(held),
      count(violated, tone),
      count(failed, "odd"),
      count(skipped),
      ...(hasScores ? [count(killed ?? 0), mutation_score === null ? "–" : percent(mutation_score)] : []),
    ];
  });
  const headings = [
    "Relation",
    "Verdicts",
    "Held>",
    "Violated>",
    "Failed>",
    "Skipped>",
    ...(hasScores ? ["Kills>", "Score>"] : []),
  ];
  return rows.length > 0 && card("Relations", null, table(headings, rows));
}

/** @param {Summary} summary */
function criteriaTable({ criteria }) {
  const rows = criteria.map(([name, { covered, total: all }]) => [
    h("code", {}, name),
    all ? meter(`${percent(covered / all)} covered`, [covered / all, "good"]) : "distinct patterns",
    count(covered),
    all === null ? "–" : thousands(all),
    all ? percent(covered / all) : "–",
  ]);
  return rows.length > 0 && card("Neuron coverage", null, table(["Criterion", "", "Covered>", "Of>", "Share>"], rows));
}

/** @param {Parameter} parameter */
function rateBars({ bins }) {
  const rates = bins.map(({ groups, violated }) => violated / (groups || 1));
  const number = (/** @type {number} */ edge) => String(Number(edge.toPrecision(3)));
  const bars = bins.map(({ low, high, groups, violated }, at) =>
    h(
      "div",
      { title: `${number(low)} to ${number(high)}: ${thousands(violated)} of ${counted(groups, "group")}` },
      h("small", {}, groups ? percent(rates[at]) : "–"),
      h("span", {}, h("i.bad", { style: { height: `${(100 * rates[at]) / (Math.max(...rates) || 1)}%` } })),
      h("small", {}, number((low + high) / 2)),
    ),
  );
  return h("div.rates", {}, bars);
}

/** @param {Summary} summary */
function selectionTable({ selection }) {
  const rows = (selection?.relations ?? []).flatMap(({ name, unbiased, parameters }) =>
    parameters.map((parameter) => [
      [h("b", {}, name), h("small.clipped", {}, parameter.name)],
      rateBars(parameter),
      unbiased.groups ? percent(unbiased.violated / unbiased.groups) : "–",
    ]),
  );
  const aside = selection?.biased ? "biased by the selection, but for the last column" : null;
  return rows.length > 0 && card("Violations by parameter", aside, table(["Relation", "", "At random>"], rows));
}

/** @param {Summary} summary */
function unreachedTable({ search }) {
  if (!search?.unreached.length) return null;
  const rows = search.unreached.map(({ file, line, condition, outcome, infeasible, nearest }) => [
    `${file}:${line}`,
    h("code", {}, condition),
    infeasible ? badge(`can never be ${outcome}`, "plain") : badge(`was never ${outcome}`, "wary"),
    nearest ?? "–",
  ]);
  const aside =
    search.total > rows.length ? `the nearest ${thousands(rows.length)} of ${thousands(search.total)}` : null;
  return card("Branches not reached", aside, table(["Place", "Condition", "", "Nearest input"], rows));
}

/** @param {Summary} summary */
function facts({ seed, digest, count: indices, ended_by, executions, overrides, packages, python, neural, search }) {
  const versions = Object.entries({ ...(python ? { Python: python } : {}), ...packages });
  const entries = [
    ["Seed", seed],
    ["Digest", digest],
    ["Count", thousands(indices) + (ended_by ? `, where the ${ended_by} budget ended it` : "")],
    ...(neural?.lines ?? []).map(([title, line]) => [title[0].toUpperCase() + title.slice(1), line]),
    ["Sources", search?.efforts.join("\n")],
    ["Calls", `${thousands(executions.run)} made, ${thousands(executions.reused)} from the cache`],
    ["Settings", overrides.join("\n")],
    ["Versions", versions.map((pair) => pair.join(" ")).join(", ")],
  ];
  const rows = entries.filter(([, text]) => text).map(([label, text]) => [h("dt", {}, label), h("dd", {}, text)]);
  return card("This run", null, h("dl", {}, rows));
}

/** @param {import("./data.js").Campaign} campaign @param {Summary} summary */
export function overview(campaign, summary) {
  const warnings = h(
    "div.notices",
    {},
    summary.warnings.map((warning) => notice("wary", warning)),
  );
  const tables = [relationTable(summary), selectionTable(summary), criteriaTable(summary), unreachedTable(summary)];
  return [figures(campaign, summary), plots(summary), ...tables, warnings, facts(summary)];
}
