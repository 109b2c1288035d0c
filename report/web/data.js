// Where the parts come from: the page itself in a report, and otherwise the coordinator.

export const IS_LIVE = !document.getElementById("part/summary");
const ANSWER_LIMIT_MS = 60_000;

/** The server answered, and said no. */
export class Refusal extends Error {}

/** The address is relative, so that a proxy may serve the page below any path.
 * @param {string} path @returns {Promise<any>} */
export async function ask(path) {
  // `fetch` refuses an address that holds a login, which the page's own may.
  const response = await fetch(new URL(path, location.origin + location.pathname), {
    signal: AbortSignal.timeout(ANSWER_LIMIT_MS),
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? `it answered ${response.status}`);
}

export class Campaign {
  /** @type {Map<string, Promise<any>>} */
  #parts = new Map();
  /** @type {Status | null} */
  status = null;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** @param {string} name @returns {Promise<any>} */
  async #read(name) {
    if (IS_LIVE) return ask(`ui/campaigns/${encodeURIComponent(this.id)}/${name}`);
    const embedded = document.getElementById(`part/${name}`);
    if (!embedded) throw new Refusal("this report does not hold that; result.json has all that there is");
    return JSON.parse(embedded.textContent ?? "");
  }

  /** Read once for each version of the result.
   * @param {string} name @returns {Promise<any>} */
  part(name) {
    const reading = this.#parts.get(name) ?? this.#read(name);
    this.#parts.set(name, reading);
    reading.catch(() => this.#parts.delete(name));
    return reading;
  }

  /** Returns whether the result has changed. */
  async refresh() {
    const cursorOf = (/** @type {Summary} */ summary) => summary.history.at(-1)?.cursor ?? 0;
    /** @type {[Status, Summary]} */
    const [status, known] = await Promise.all([this.#read("status"), this.part("summary")]);
    const summary =
      cursorOf(known) < status.cursor || known.state !== status.state ? await this.#read("summary") : known;
    const hasChanged = cursorOf(summary) !== cursorOf(known) || summary.state !== known.state;
    if (hasChanged) this.#parts = new Map([["summary", Promise.resolve(summary)]]);
    this.status = status;
    return hasChanged;
  }

  /** A `run` takes its server with it, so the page fetches what it can while that is still there. */
  async stockUp() {
    /** @type {Summary} */
    const { findings, files, mutation } = await this.part("summary");
    const names = [
      ...findings.slice(0, 50).map((finding) => `findings/${finding.id}`),
      ...files.slice(0, 50).map((_, position) => `files/${position}`),
      ...(mutation?.total ? ["mutants", "mutants/0"] : []),
    ];
    await Promise.allSettled(names.map((name) => this.part(name)));
  }

  /** The address of one of its views.
   * @param {...(string | number)} steps */
  link(...steps) {
    return ["#", ...(IS_LIVE ? ["campaigns", this.id] : []), ...steps].map(String).join("/");
  }
}
