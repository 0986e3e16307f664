// The reports that `weft compare` has left in the data folder.
import { get } from "../api.js";
import { html } from "../dom.js";
import { count, duration, plain, size, time } from "../format.js";
import * as ui from "../widgets.js";

/** @import {Json, Page} from "../types.js" */

/** @param {Json[]} items */
function itemTable(items) {
  const longest = Math.max(1, ...items.map((item) => item.durationMs));
  /** @param {Json} item */
  const bar = (item) => html("meter", { value: item.durationMs, max: longest, title: "Time" });
  return ui.table(items, [
    ["Item", (item) => item.item, "name"],
    ["Status", (item) => [ui.badge(item.status), " ", item.error?.message ?? item.error]],
    ["Time", (item) => [duration(item.durationMs), bar(item)], "number"],
    ["CPU", (item) => duration(item.cpuMs), "number"],
    ["Memory", (item) => size(item.memoryBytes), "number"],
    ["Read", (item) => size(item.bytesRead), "number"],
    ["Written", (item) => size(item.bytesWritten), "number"],
    ["Estimated CU seconds", (item) => count(item.estimatedCuSeconds), "number"],
    ["Routes", (item) => item.routes?.join(", ")],
  ]);
}

/** @param {Json} pair */
function differences(pair) {
  /** @type {Json[]} */
  const rows = pair.differences ?? [];
  return [
    ui.facts({
      "Rows only on the left": pair.rowsOnlyInLeft > 0 && count(pair.rowsOnlyInLeft),
      "Rows only on the right": pair.rowsOnlyInRight > 0 && count(pair.rowsOnlyInRight),
      "Unshared columns": pair.unsharedColumns?.map(plain).join(", "),
      "Columns of another type": pair.mistypedColumns?.map(plain).join(", "),
    }),
    rows.map((row) =>
      html("div", {}, html("code", {}, plain(row.row)), ui.muted(` ${row.times}× in ${row.in}`)),
    ),
  ];
}

/** @param {boolean} agree */
const verdict = (agree) => (agree ? ui.badge("Succeeded", "Agree") : ui.badge("Failed", "Differ"));

/** @param {Json[]} pairs */
function pairTable(pairs) {
  /** @param {Json} end */
  const side = (end) =>
    end?.table
      ? [end.table, html("br"), ui.muted(`${end.item} · ${count(end.rows)} rows`)]
      : "None";
  return ui.table(
    pairs.filter((pair) => pair.left?.table || pair.right?.table),
    [
      ["Left", (pair) => side(pair.left)],
      ["Right", (pair) => side(pair.right)],
      ["Rows", (pair) => verdict(pair.agree)],
      ["Differences", differences],
    ],
    "No tables were compared.",
  );
}

/** @param {{time: string, agree: boolean, items: Json[], tables: Json[], assumptions: string[]}} report */
function drawReport(report) {
  const hasFailed = report.items.some((item) => item.status !== "Succeeded");
  const assumptions = html(
    "details",
    { class: "body" },
    html("summary", {}, "What the estimate assumes"),
    report.assumptions.map((sentence) => html("p", {}, sentence)),
  );
  return ui.card(
    [
      report.items.map((item) => item.item).join(" · "),
      hasFailed ? ui.badge("Failed") : verdict(report.agree),
    ],
    [itemTable(report.items), pairTable(report.tables), assumptions],
    ui.muted(time(report.time)),
  );
}

/** @param {Page} page */
export async function showComparisons({ root }) {
  const { value } = await get("comparisons");
  const none = ui.empty("None yet. ", html("code", {}, "weft compare ITEM ITEM"), " makes one.");
  root.append(ui.heading("Comparisons"));
  root.append(...(value.length ? value.map(drawReport) : [html("div", { class: "card" }, none)]));
}
