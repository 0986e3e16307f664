// The items that can be run.
import { get } from "../api.js";
import { html } from "../dom.js";
import { words } from "../format.js";
import { askToRun } from "../run/actions.js";
import * as ui from "../widgets.js";

/** @import {Item, Page} from "../types.js" */

/** @param {Item} item */
function runButton(item) {
  const click = () => askToRun(item);
  return html("button", { type: "button", "aria-label": `Run ${item.name}`, click }, "Run…");
}

/** @param {Page} page */
export async function showItems({ root }) {
  /** @type {Item[]} */
  const items = (await get("items")).value;
  const list = ui.table(
    items.filter((item) => item.canRun).sort((one, other) => one.name.localeCompare(other.name)),
    [
      ["Name", (item) => ui.link(item.name, ["runs"], { item: item.name }), "name"],
      ["Type", (item) => words(item.type), "tight"],
      ["Parameters", (item) => Object.keys(item.parameters ?? {}).join(", ")],
      ["File", (item) => ui.muted(item.file)],
      ["Action", runButton, "number"],
    ],
    "This workspace has nothing to run.",
  );
  root.append(ui.heading("Items"), html("div", { class: "card" }, list));
}
