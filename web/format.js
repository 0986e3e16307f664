// Numbers, times and values as people read them.

/** @param {number | string | null | undefined} value */
export function count(value) {
  return value === null || value === undefined ? "" : Number(value).toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 60) {
    return seconds < 1 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
  }
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${seconds % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

// Sweden writes a date and a time as ISO 8601 does.
const localClock = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });

/**
 * In the browser's time zone.
 * @param {string | number} instant
 */
export function time(instant) {
  const date = new Date(instant);
  return Number.isNaN(date.getTime()) ? String(instant ?? "") : localClock.format(date);
}

/** @param {unknown} value */
export function plain(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/**
 * @param {string} text
 * @param {number} longest
 */
export function shorten(text, longest) {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

/** @param {string} name Such as "InProgress". */
export function words(name) {
  return name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}
