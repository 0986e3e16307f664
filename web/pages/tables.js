// The lakehouses' tables, and one table's columns, history and first rows.
import { get } from "../api.js";
import { exportButton } from "../csv.js";
import { fill, html } from "../dom.js";
import { count, size, time } from "../format.js";
import * as ui from "../widgets.js";

/** @import {Json, Page} from "../types.js" */

/** @param {Page} page */
export async function showTables({ root }) {
  /** @type {{name: string, lakehouse: string, schema: string, table: string}[]} */
  const tables = (await get("tables")).value;
  const list = ui.table(
    tables,
    [
      ["Table", ({ name, table }) => ui.link(table, ["tables", name]), "name"],
      ["Schema", ({ schema }) => schema],
      ["Lakehouse", ({ lakehouse }) => lakehouse],
    ],
    "No lakehouse has a table yet.",
  );
  root.append(ui.heading("Tables"), html("div", { class: "card" }, list));
}

/**
 * @param {string} name
 * @param {Json[]} commits
 */
function historyTable(name, commits) {
  return ui.table(commits, [
    ["Version", ({ version }) => ui.link(String(version), ["tables", name], { version })],
    ["Time", (commit) => time(commit.timestamp), "tight"],
    ["Operation", (commit) => [commit.operation, " ", ui.muted(commit.operationParameters?.mode)]],
    ["Rows written", (commit) => count(commit.operationMetrics?.numOutputRows), "number"],
  ]);
}

/**
 * @param {{name: string, type: string}[]} columns
 * @param {Record<string, string | null>[]} rows
 */
function rowTable(columns, rows) {
  return ui.table(
    rows,
    columns.map(({ name, type }) => [
      name,
      (row) => row[name] ?? html("i", { class: "muted" }, "null"),
      /^(int|long|short|byte|double|float|decimal)/.test(type) ? "number" : "cell",
    ]),
    "The table has no rows.",
  );
}

/** @param {Page} page */
export async function showTable({ root, parts: [name], query }) {
  const path = `tables/${encodeURIComponent(name)}`;
  fill(root, ui.heading(name), ui.empty("Loading…"));
  const table = await get(path, { version: query.get("version") });
  /** @type {{name: string, type: string}[]} */
  const columns = table.columns;
  const names = columns.map((column) => column.name);
  const tools = html("div");
  const preview = get(`${path}/rows`, { version: table.version }).then(({ value }) => {
    /** @type {Record<string, string | null>[]} */
    const rows = value;
    const cells = () => [names, ...rows.map((row) => names.map((column) => row[column]))];
    tools.append(exportButton(name, cells));
    return html("div", { class: "preview" }, rowTable(columns, rows));
  });
  const commits = get(`${path}/history`).then(({ value }) => historyTable(name, value));
  const schema = ui.table(columns, [
    ["Name", (column) => column.name, "name"],
    ["Type", (column) => html("code", {}, column.type)],
  ]);
  fill(
    root,
    ui.heading(name),
    ui.facts({
      Version: String(table.version),
      Rows: count(table.rows),
      Files: count(table.files),
      Size: size(table.bytes),
      "Partitioned by": table.partitionColumns?.join(", "),
    }),
    ui.card("First rows", ui.later(preview), tools),
    html(
      "div",
      { class: "pair" },
      ui.card("Schema", schema),
      ui.card("History", ui.later(commits)),
    ),
  );
}
