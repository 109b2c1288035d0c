// Source files, with their coverage and their surviving mutants in place.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { showAllMutants } from "./mutants.js";
import { coloured, colouredLines } from "./syntax.js";
import { badge, coveredShare, FATES, meter, neighbours, nothing, pager } from "./widgets.js";

const LINES_A_PAGE = 1000;
const FILES_A_PAGE = 100;
const SURVIVORS_A_LINE = 4;

/** @type {WeakMap<SourceFile, [string, string][][]>} */
const colouredFiles = new WeakMap();

/** The line as the mutant has it.
 * @param {string[]} lines @param {Survivor} survivor */
function mutated(lines, [, , line, column, endLine, endColumn, replacement]) {
  const [before, after] = [
    (lines[line - 1] ?? "").slice(0, column - 1),
    (lines[endLine - 1] ?? "").slice(endColumn - 1),
  ];
  const [start, ...rest] = replacement.trimEnd().split("\n");
  const indent = start.length - start.trimStart().length;
  return [
    before + start.slice(0, indent),
    h("mark", {}, (start.trimStart() || "(removed)") + (rest.length ? " …" : "")),
    column > 1 || endColumn > 1 ? after : "",
  ];
}

/** @param {import("./data.js").Campaign} campaign @param {string[]} lines @param {Survivor[]} survivors */
function survivorRows(campaign, lines, survivors) {
  const order = Object.keys(FATES);
  const worstFirst = [...survivors].sort((a, b) => order.indexOf(a[1]) - order.indexOf(b[1]));
  const row = (/** @type {Survivor} */ [position, fate], /** @type {Element} */ text) =>
    h(
      `a.survivor.${FATES[fate][1]}`,
      { href: campaign.link("mutants", position), onclick: showAllMutants },
      h("span"),
      text,
      badge(...FATES[fate]),
    );
  const rest = survivors.length > SURVIVORS_A_LINE ? worstFirst.splice(SURVIVORS_A_LINE - 1) : [];
  return [
    ...worstFirst.map((survivor) => row(survivor, h("code", {}, mutated(lines, survivor)))),
    rest.length > 0 && row(rest[0], h("code.faint", {}, `and ${counted(rest.length, "more survivor")} on this line`)),
  ];
}

/** @param {import("./data.js").Campaign} campaign @param {SourceFile} file @param {string} path
 * @param {number} wanted @param {(line: number) => string} link */
function listing(campaign, file, path, wanted, link) {
  if (file.text === null) return [nothing("It is binary, too large, new in an overlay, or no longer stored.")];
  const lines = colouredFiles.get(file) ?? colouredLines(file.text, path);
  colouredFiles.set(file, lines);
  const plain = lines.map((pieces) => pieces.map(([text]) => text).join(""));
  const [ran, missed] = [new Set(file.coverage?.covered_lines), new Set(file.coverage?.missing_lines)];
  const untaken = Map.groupBy(file.coverage?.missing_branches ?? [], ([from]) => from);
  const way = (/** @type {number} */ to) =>
    file.coverage?.numbered_branches ? `branch ${to}` : to < 0 ? "the exit" : `line ${to}`;
  const survivors = Map.groupBy(file.survivors, ([, , line]) => Math.min(line, lines.length));
  const first = Math.floor((Math.min(Math.max(wanted, 1), lines.length) - 1) / LINES_A_PAGE) * LINES_A_PAGE;

  const rows = lines.slice(first, first + LINES_A_PAGE).map((pieces, at) => {
    const number = first + at + 1;
    const ways = ran.has(number) && untaken.get(number)?.map(([, to]) => way(to));
    const state = missed.has(number) ? "missed" : ways ? "partial" : ran.has(number) ? "ran" : "";
    const remarks = [
      state === "missed" && h("span.bad", {}, "never ran"),
      ways && h("span.wary", {}, `never went to ${ways.join(" or ")}`),
      file.killed[number] > 0 && h("span.faint", {}, `${file.killed[number]} killed`),
    ];
    return [
      h(
        `div.line.${state}`,
        { "aria-current": number === wanted && "true" },
        h("span", {}, number),
        h("code", {}, coloured(pieces)),
        h("span.remarks", {}, remarks),
      ),
      ...survivorRows(campaign, plain, survivors.get(number) ?? []),
    ];
  });
  const pages = pager(first, LINES_A_PAGE, lines.length, (line) => link(line + 1));
  return [h("div.listing", { tabindex: 0 }, h("div", {}, rows)), pages && h("footer", {}, pages)];
}

/** @param {import("./data.js").Campaign} campaign @param {Summary} summary @param {string[]} steps */
export async function codeView(campaign, { files }, [wanted, line]) {
  if (!files.length) return [h("section.card", {}, nothing("No file is covered or mutated."))];
  const open = files[Number(wanted)] ? Number(wanted) : 0;
  const first = open - (open % FILES_A_PAGE);
  const link = (/** @type {number} */ to) => files[to] && campaign.link("code", to);
  const items = files
    .slice(first, first + FILES_A_PAGE)
    .map(({ path, lines, survived }, at) =>
      h(
        "a",
        { href: link(first + at), "aria-current": first + at === open && "true" },
        h("b.clipped", { title: path }, path),
        h(
          "small",
          {},
          [lines && `${coveredShare(lines)} of lines`, survived && counted(survived, "survivor")]
            .filter(Boolean)
            .join(" · "),
        ),
        lines && meter(`${coveredShare(lines)} of lines ran`, [lines.covered / lines.total, "good"]),
      ),
    );
  const footer = h(
    "footer",
    {},
    pager(first, FILES_A_PAGE, files.length, link),
    neighbours(link(open - 1), link(open + 1)),
  );
  const { path, lines, branches, killed, survived } = files[open];
  const figures = [
    lines && `${coveredShare(lines)} of ${counted(lines.total, "line")}`,
    branches?.total && `${coveredShare(branches)} of branches`,
    killed + survived && `${killed} killed, ${survived} survived`,
  ];
  const header = h(
    "header",
    {},
    h("h2", {}, h("code", {}, path)),
    h("span.faint", {}, figures.filter(Boolean).join(" · ")),
  );
  const text = listing(campaign, await campaign.part(`files/${open}`), path, Number(line) || 0, (to) =>
    campaign.link("code", open, to),
  );
  const list = h("section.card.list", {}, h("nav", { "aria-label": "Files" }, items), files.length > 1 && footer);
  return [h("div.split", {}, list, h("section.card", {}, header, text))];
}
