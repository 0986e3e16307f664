// The runs, newest first, with filters.
import { get, poll } from "../api.js";
import { exportButton } from "../csv.js";
import { html, redraw } from "../dom.js";
import { duration, shorten, time } from "../format.js";
import { isOpen } from "../run/status.js";
import { symptomBadges } from "../run/symptoms.js";
import * as ui from "../widgets.js";

/** @import {Digest, Page, Run} from "../types.js" */

const PAGE_SIZE = 50;
const STATUSES = ["Failed", "Succeeded", "InProgress", "Queued", "Cancelled", "Interrupted"];

/** @type {Map<string, Omit<Digest, "activities">>} Of runs that have ended, which no longer change. */
const digests = new Map();

/** @param {Run} run */
const startedBy = (run) => run.trigger?.TriggerName ?? "Manual";

/** @param {Run} run */
function remark(run) {
  const { cause, symptoms = [] } = digests.get(run.runId) ?? {};
  if (run.status === "Succeeded") {
    return symptomBadges(symptoms);
  }
  const text = shorten(
    cause?.message ? `${cause.path}: ${cause.message}` : (run.error?.message ?? ""),
    1000,
  );
  return html("span", { title: text }, text);
}

/**
 * @param {Run[]} runs
 * @param {boolean} isFiltered
 */
function runTable(runs, isFiltered) {
  return ui.table(
    runs,
    [
      ["Item", (run) => ui.link(run.item, ["runs", run.runId]), "name"],
      ["Status", (run) => ui.badge(run.status)],
      ["Started", (run) => time(run.startedAt), "tight"],
      ["Duration", (run) => !isOpen(run) && duration(run.durationMs), "number"],
      ["Started by", (run) => [startedBy(run), run.rerunOf && ui.muted(" · rerun")], "tight"],
      ["Remarks", remark, "rest"],
    ],
    isFiltered ? "No run fits these filters." : "Nothing has run yet. Start a run under Items.",
  );
}

/** @param {Run[]} runs */
function exported(runs) {
  const rows = runs.map((run) => [
    ...[run.runId, run.item, run.status, run.startedAt, run.durationMs],
    ...[startedBy(run), run.error?.message],
  ]);
  return [["runId", "item", "status", "startedAt", "durationMs", "trigger", "error"], ...rows];
}

/**
 * @param {Record<string, string>} filters
 * @param {(name: string, value: string) => void} change
 */
function filterBar(filters, change) {
  /** @type {(label: string, name: string, type: string) => HTMLElement} */
  const input = (label, name, type) => {
    const control = html("input", { type, value: filters[name] });
    control.addEventListener("input", () => change(name, control.value));
    return ui.field(label, control);
  };
  const statuses = ui.statusOptions("Any", STATUSES);
  const status = ui.choice("Status", statuses, filters.status, (to) => change("status", to));
  return html(
    "search",
    {},
    input("Item", "search", "search"),
    ui.field("Status", status),
    input("Trigger", "trigger", "search"),
    input("From", "from", "date"),
    input("To", "to", "date"),
    (filters.groupId || filters.item) && ui.link("Show all runs", ["runs"]),
  );
}

/**
 * @param {string} day
 * @param {string} clock
 */
const instant = (day, clock) => day && new Date(`${day}T${clock}`).toJSON();

/** @param {Page} page */
export async function showRuns({ root, query, signal }) {
  const filters = Object.fromEntries(query);
  const list = html("div");
  const pager = html("div", { class: "pager" });
  /** @type {Run[]} */
  let runs = [];
  /** @type {string[]} The continuation tokens that led to this page. */
  let trail = [];
  let latest = 0;

  /** @param {string[]} to */
  const turn = (to) => {
    trail = to;
    load().catch((error) => redraw(list, error.message, () => ui.failure(error)));
  };
  const draw = () => {
    const isFiltered = Object.values(filters).some(Boolean);
    const data = [
      runs,
      isFiltered,
      runs
        .map((run) => digests.get(run.runId))
        .filter((digest) => digest?.cause || digest?.symptoms.length),
    ];
    redraw(list, data, () => runTable(runs, isFiltered));
  };
  async function load() {
    const mine = ++latest;
    const { search, status, trigger, groupId, item, from, to } = filters;
    const { value, continuationToken: next } = await get("runs", {
      ...{ search, status, trigger, groupId, item, limit: PAGE_SIZE },
      after: instant(from, "00:00"),
      before: instant(to, "23:59:59.999"),
      continuationToken: trail.at(-1),
    });
    if (mine !== latest) {
      return;
    }
    runs = value;
    draw();
    redraw(pager, [trail, next], () => [
      trail.length > 0 && ui.button("Newer", () => turn(trail.slice(0, -1))),
      next && ui.button("Older", () => turn([...trail, next])),
    ]);
    for (const { runId } of runs.filter((run) => !isOpen(run))) {
      if (!digests.has(runId) && mine === latest && !signal.aborted) {
        const { cause, symptoms } = await get(`runs/${runId}/digest`);
        digests.set(runId, { cause, symptoms });
        if (cause || symptoms.length) {
          draw();
        }
      }
    }
  }

  const bar = filterBar(filters, (name, value) => {
    filters[name] = value;
    history.replaceState(null, "", ui.address(["runs"], filters));
    turn([]);
  });
  const save = exportButton("runs", () => exported(runs));
  root.append(ui.heading("Runs", save), bar, html("div", { class: "card" }, list, pager));
  await poll(signal, 2000, load);
}
