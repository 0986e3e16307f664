// Saves rows as CSV that a spreadsheet opens as data.
import { html } from "./dom.js";

/** @typedef {string | number | null | undefined} Cell */

/**
 * A spreadsheet takes text that begins with = + - or @ for a formula, unless an apostrophe leads.
 * @param {Cell} cell
 */
function field(cell) {
  const text = String(cell ?? "");
  if (cell === null || cell === undefined || /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text)) {
    return text;
  }
  const guard = /^[\t\r\n]|^[\s\p{C}]*[-=+@－＝＋＠]/u.test(text) ? "'" : "";
  // One that splits lines at semicolons or tabs ignores these quotes, and begins a cell there.
  const guarded = text.replace(/([;\t\r\n])(?=[ "]*[-=+@])/g, "$1'");
  return `"${guard}${guarded.replaceAll('"', '""')}"`;
}

/**
 * @param {string} name
 * @param {() => Cell[][]} rows The first holds the columns' names.
 */
export function exportButton(name, rows) {
  const click = () => {
    const lines = rows().map((row) => `${row.map(field).join(",")}\r\n`);
    const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
    html("a", { href, download: `${name}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return html("button", { type: "button", click }, "Export CSV");
}
