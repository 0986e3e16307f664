// What `weft check` finds in the definitions as they are now.
import { get } from "../api.js";
import { html } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../widgets.js";

/** @import {Finding, Page} from "../types.js" */

const SEVERITIES = ["error", "warning", "unbound", "unsupported"];

/** @param {string | null} item */
async function findingTable(item) {
  /** @type {{items: unknown[], findings: Finding[]}} */
  const { items, findings } = await get("findings");
  /** @param {Finding} finding */
  const rank = (finding) => SEVERITIES.indexOf(finding.severity);
  /** @param {Finding} finding */
  const describe = ({ message, file, line }) => [
    html("div", { class: "prose" }, message),
    ui.muted(file, line ? `:${line}` : ""),
  ];
  return ui.table(
    findings.filter((found) => !item || found.item === item).sort((a, b) => rank(a) - rank(b)),
    [
      ["Severity", (finding) => ui.badge(finding.severity)],
      ["Item", (finding) => finding.item, "name"],
      ["Finding", describe],
      ["Rule", (finding) => html("code", {}, finding.rule), "tight"],
    ],
    `Nothing was found in ${item ?? counted(items.length, "item")}.`,
  );
}

/** @param {Page} page */
export async function showFindings({ root, query }) {
  const item = query.get("item");
  root.append(
    ui.heading(
      item ? `Findings in ${item}` : "Findings",
      item && ui.link("Show all", ["findings"]),
    ),
    html("div", { class: "card" }, ui.later(findingTable(item))),
  );
}
