// The front page: campaigns, pools and workers.

import { h } from "./dom.js";
import { ago, counted, duration, gibibytes, percent, thousands, total } from "./format.js";
import { badge, card, count, meter, nothing, table, tile } from "./widgets.js";

/** @type {Record<string, string>} */
const STATE_TONES = { running: "accent", finished: "plain", failed: "bad", invalid: "bad" };

/** @param {Status} status */
export function progressOf({ phase, progress }) {
  const text = phase === "preparing" ? phase : `${phase} ${percent(progress)}`;
  return h("span.progress", {}, meter(text, [progress, "accent"]), h("span.faint", {}, text));
}

/** @param {Status} status */
function campaignRow(status) {
  const { id, name, state, message, groups, findings, mutants_killed, mutants_total, submitter } = status;
  return [
    [
      h("a.name", { href: `#/campaigns/${encodeURIComponent(id)}` }, name || id),
      h("small", {}, [id, submitter].filter(Boolean).join(" · ")),
    ],
    [
      state === "running" ? progressOf(status) : badge(state, STATE_TONES[state] ?? "wary"),
      message && h("small.wary.clipped", { title: message }, message),
    ],
    count(groups ? total(groups) : 0),
    count(findings, "bad"),
    mutants_total ? `${thousands(mutants_killed)} of ${thousands(mutants_total)}` : h("span.faint", {}, "–"),
    count(status.running),
    h("span.faint", {}, ago(status.submitted_at)),
  ];
}

/** @param {Member} worker */
function workerRow({ name, pool, jobs, running, tasks_done, memory, gpus, labels, draining }) {
  const tags = Object.entries(labels).map(([key, value]) => badge(value ? `${key}=${value}` : key, "plain"));
  const load = `${counted(running, "task")} on ${counted(jobs, "core")}`;
  return [
    h("span.tags", {}, h("b", {}, name || "this process"), draining && badge("draining", "wary"), tags),
    pool,
    h("span.progress", {}, meter(load, [running / jobs, "good"]), h("span.faint", {}, load)),
    gibibytes(memory),
    count(gpus),
    count(tasks_done),
  ];
}

/** @param {number} listed @param {number} all */
function partOf(listed, all) {
  return listed < all && h("span.faint", {}, `${thousands(listed)} of ${thousands(all)}`);
}

/** @param {Cluster} cluster */
export function clusterView({ campaigns, campaign_count, workers, pools }) {
  const sum = (/** @type {(pool: Pool) => number} */ of) => pools.reduce((so_far, pool) => so_far + of(pool), 0);
  const [cores, busy, gpus] = [sum((it) => it.cores), sum((it) => it.busy_cores), sum((it) => it.gpus)];
  const [connected, queued] = [sum((it) => it.workers), sum((it) => it.queued_seconds)];
  const running = campaigns.filter((status) => status.state === "running").length;
  const poolRows = pools.map((pool) => [
    h("b", {}, pool.name),
    ...[pool.workers, pool.wanted_workers, pool.cores, pool.gpus, pool.running_tasks, pool.queued_tasks].map((it) =>
      count(it),
    ),
  ]);
  return [
    h("h1", {}, "Cluster"),
    h(
      "div.tiles",
      {},
      tile("Running", thousands(running), `of ${counted(campaign_count, "campaign")}`),
      tile("Workers", thousands(connected), [counted(cores, "core"), gpus > 0 && `, ${counted(gpus, "GPU")}`], {
        tone: running && !connected ? "bad" : "",
      }),
      tile("Busy cores", cores ? percent(Math.min(busy / cores, 1)) : "–", `${thousands(busy)} of ${thousands(cores)}`),
      tile(
        "Queued tasks",
        thousands(sum((it) => it.queued_tasks)),
        queued ? `about ${duration(queued)} on one core` : "in all pools",
      ),
    ),
    card(
      "Campaigns",
      partOf(campaigns.length, campaign_count),
      campaigns.length
        ? table(
            ["Campaign", "State", "Groups>", "Findings>", "Mutants killed>", "Tasks>", "Submitted>"],
            campaigns.map(campaignRow),
          )
        : nothing("None yet. Start one with: morphgrid submit CAMPAIGN --coordinator ADDR"),
    ),
    card(
      "Workers",
      partOf(workers.length, connected),
      workers.length
        ? table(["Worker", "Pool", "Load", "Memory>", "GPUs>", "Tasks done>"], workers.map(workerRow))
        : nothing("None is connected. Start one with: morphgrid worker --coordinator ADDR"),
    ),
    card(
      "Pools",
      null,
      table(["Pool", "Workers>", "Wanted>", "Cores>", "GPUs>", "Running tasks>", "Queued tasks>"], poolRows),
    ),
  ];
}
