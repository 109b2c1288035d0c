// Just enough colouring to read source code by: comments, strings, numbers and common keywords.

import { h } from "./dom.js";

const KEYWORDS =
  "and as assert async await break case class const continue def del do elif else enum except False finally fn for " +
  "from if impl import in is lambda let match None not or pass pub raise return static struct switch True try " +
  "while with yield";
const STRING = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const REST = String.raw`(\b\d[\w.]*)|\b(${KEYWORDS.replaceAll(" ", "|")})\b`;
const LIKE_PYTHON = new RegExp(`(#.*)|("""[^]*?"""|'''[^]*?'''|${STRING})|${REST}`, "g");
const LIKE_C = new RegExp(String.raw`(//.*|/\*[^]*?\*/)|(${STRING})|${REST}`, "g");
const TOKEN_CLASSES = ["comment", "string", "numeral", "keyword"];
/** Generated files can have lines that no one reads, and that take long to lay out. */
const LONGEST_LINE = 1000;

/** The pieces of each line, each with its class.
 * @param {string} text @param {string} path @returns {[string, string][][]} */
export function colouredLines(text, path) {
  /** @type {[string, string][][]} */
  const lines = [[]];
  const add = (/** @type {string} */ piece, /** @type {string} */ kind) => {
    for (const [at, part] of piece.split("\n").entries()) {
      if (at > 0) lines.push([]);
      if (part) lines[lines.length - 1].push([part, kind]);
    }
  };
  const cut = (/** @type {string} */ line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line);
  const shown = text.replace(/\n$/, "").split("\n").map(cut).join("\n");
  let done = 0;
  for (const match of shown.matchAll(/\.(py|star|sh|rb|toml|r|jl)$/i.test(path) ? LIKE_PYTHON : LIKE_C)) {
    add(shown.slice(done, match.index), "");
    add(match[0], TOKEN_CLASSES[match.slice(1).findIndex(Boolean)]);
    done = match.index + match[0].length;
  }
  add(shown.slice(done), "");
  return lines;
}

/** @param {[string, string][]} pieces */
export function coloured(pieces) {
  return pieces.map(([text, kind]) => (kind ? h(`span.${kind}`, {}, text) : text));
}
