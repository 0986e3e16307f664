// The triggers, and one trigger's next and latest firings.
import { get, poll, post } from "../api.js";
import { html, redraw } from "../dom.js";
import { count, counted, time, words } from "../format.js";
import * as ui from "../widgets.js";

/** @import {Page, Trigger} from "../types.js" */

/** @param {Trigger} trigger */
function nextFiring({ state, next, watches }) {
  return state === "Started" && next.length ? time(next[0].time) : ui.muted(watches);
}

/** @param {Trigger[]} triggers */
function triggerTable(triggers) {
  return ui.table(
    triggers,
    [
      ["Name", ({ name }) => ui.link(name, ["triggers", name]), "name"],
      ["State", ({ state }) => ui.badge(state)],
      ["Type", ({ type }) => words(type), "tight"],
      ["Runs", ({ items }) => items.join(", ")],
      ["Next", nextFiring],
      ["Remarks", ({ problem }) => problem],
    ],
    "This workspace has no triggers.",
  );
}

/** @param {Page} page */
export async function showTriggers({ root, signal }) {
  const list = html("div", { class: "card" });
  root.append(ui.heading("Triggers"), list);
  await poll(signal, 3000, async () => {
    const { value } = await get("triggers", { next: 1 });
    redraw(list, value, () => triggerTable(value));
  });
}

/** @param {string} path */
function askToBackfill(path) {
  const from = html("input", { type: "datetime-local", required: true });
  const to = html("input", { type: "datetime-local", required: true });
  const again = html("input", { type: "checkbox" });
  const content = [
    html("p", {}, "Runs the past firings in a range, given in this browser’s time zone."),
    ui.field("From", from),
    ui.field("Up to, but not including", to),
    html("label", { class: "check" }, again, "Also those that have succeeded"),
  ];
  ui.ask("Backfill", content, "Backfill", async () => {
    const range = { from: new Date(from.value), to: new Date(to.value), again: again.checked };
    const { queued, skipped } = await post(`${path}/backfill`, range);
    if (!queued) {
      throw new Error(`Nothing to run: ${counted(skipped, "firing")} in this range had run.`);
    }
  });
}

/**
 * @param {Trigger} trigger
 * @param {string} path
 */
function actions({ state, type, backlog }, path) {
  /** @type {(verb: string, action: string, outcome: string) => HTMLElement} */
  const release = (verb, action, outcome) => {
    const text = html("p", {}, `${counted(backlog, "window")} ${outcome}.`);
    return ui.button(verb, () => ui.ask(verb, text, verb, () => post(`${path}/${action}`)));
  };
  return [
    state === "Held" && release("Run the backlog", "catch-up", "will run"),
    state === "Held" && release("Skip the backlog", "skip", "will be left out"),
    ["Schedule", "TumblingWindow"].includes(type) &&
      ui.button("Backfill…", () => askToBackfill(path)),
  ];
}

/**
 * @param {Trigger} trigger
 * @param {string} path
 */
function drawTrigger(trigger, path) {
  const next = ui.table(trigger.next, [
    ["Your time", (firing) => time(firing.time), "tight"],
    ["The trigger’s time", (firing) => firing.localTime?.replace("T", " ")],
  ]);
  const past = ui.table(
    trigger.firings,
    [
      ["Time", (firing) => time(firing.time), "tight"],
      ["Status", (firing) => ui.badge(firing.status)],
      ["Attempt", (firing) => count(firing.attempt), "number"],
      ["Run", ({ runId }) => runId && ui.link(runId.slice(0, 8), ["runs", runId])],
    ],
    "It has not fired yet.",
  );
  return [
    ui.heading([trigger.name, ui.badge(trigger.state)], actions(trigger, path)),
    ui.facts({
      Type: words(trigger.type),
      Runs: ui.link(trigger.items.join(", "), ["runs"], { trigger: trigger.name }),
      "Time zone": trigger.timeZone,
      Watches: trigger.watches,
      File: trigger.file,
    }),
    trigger.problem && html("p", { class: "notice warning" }, trigger.problem),
    html("div", { class: "pair" }, ui.card("Latest firings", past), ui.card("Next firings", next)),
  ];
}

/** @param {Page} page */
export async function showTrigger({ root, parts, signal }) {
  const path = `triggers/${encodeURIComponent(parts[0])}`;
  await poll(signal, 1500, async () => {
    const trigger = await get(path);
    redraw(root, trigger, () => drawTrigger(trigger, path));
  });
}
