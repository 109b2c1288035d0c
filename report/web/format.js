// Numbers and times, as the terminal report writes them.

/** @param {number} number */
export function thousands(number) {
  return Math.round(number).toLocaleString("en-US");
}

/** @param {number} number */
export function compact(number) {
  return number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** Never rounds to 0% or 100% what is neither.
 * @param {number} share */
export function percent(share) {
  const tenths = Math.round(share * 1000);
  return `${(share > 0 && share < 1 ? Math.min(Math.max(tenths, 1), 999) : tenths) / 10}%`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.floor(seconds);
  const both = (/** @type {string} */ large, /** @type {number} */ rest, /** @type {string} */ unit) =>
    rest ? `${large} ${rest} ${unit}` : large;
  if (whole < 10) return `${Number(seconds.toFixed(whole ? 1 : 2))} s`;
  if (whole < 120) return `${whole} s`;
  if (whole < 3600) return both(`${Math.floor(whole / 60)} min`, whole % 60, "s");
  return both(`${thousands(Math.floor(whole / 3600))} h`, Math.floor((whole % 3600) / 60), "min");
}

/** @param {number} epochSeconds */
export function ago(epochSeconds) {
  const minutes = Math.floor((Date.now() / 1000 - epochSeconds) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** @param {number} bytes */
export function gibibytes(bytes) {
  return `${compact(bytes / 2 ** 30)} GiB`;
}

/** @param {Counts} counts */
export function total(counts) {
  return counts.held + counts.violated + counts.failed + counts.skipped;
}
