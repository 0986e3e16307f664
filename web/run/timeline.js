// A run's attempts against time. The server pages and filters them, so a long loop costs nothing.
import { get } from "../api.js";
import { html, redraw, reveal } from "../dom.js";
import { count, duration } from "../format.js";
import * as ui from "../widgets.js";
import { isOpen } from "./status.js";

/** @import {Attempt, Run} from "../types.js" */

const PAGE_SIZE = 100;
const STATUSES = ["Failed", "Succeeded", "InProgress", "Skipped", "Cancelled", "Interrupted"];

/** @param {Attempt} attempt */
const endOf = (attempt) => Date.parse(attempt.startedAt) + attempt.durationMs;

/**
 * @param {Run} run
 * @param {Attempt[]} attempts
 * @returns {(attempt: Attempt) => HTMLElement}
 */
function barMaker(run, attempts) {
  const start = Date.parse(run.startedAt);
  const end = Math.max(isOpen(run) ? Date.now() : start + run.durationMs, ...attempts.map(endOf));
  const share = (/** @type {number} */ span) => `${(100 * span) / Math.max(end - start, 1)}%`;
  return (attempt) => {
    const began = Math.max(Date.parse(attempt.startedAt), start);
    const bar = html("i", { class: attempt.status });
    bar.style.left = share(began - start);
    bar.style.width = share(isOpen(attempt) ? end - began : attempt.durationMs);
    return html("div", { class: "track", title: `Began after ${duration(began - start)}` }, bar);
  };
}

/**
 * @param {Run} run
 * @param {Attempt[]} attempts
 * @param {number | undefined} chosen
 * @param {(sequence: number) => void} select
 */
function attemptTable(run, attempts, chosen, select) {
  /** @param {Attempt} attempt */
  const opener = ({ sequence, path, name, attempt }) =>
    html(
      "button",
      {
        ...{ type: "button", class: "plain", "data-key": sequence, title: path },
        "aria-pressed": String(sequence === chosen),
        click: () => select(sequence),
      },
      ui.muted(path.slice(0, -name.length)),
      name,
      attempt > 1 && ui.muted(` try ${attempt}`),
    );
  /** @param {Attempt} attempt */
  const hasTime = (attempt) => !isOpen(attempt) && attempt.status !== "Skipped";
  return ui.table(
    attempts,
    [
      ["Activity", opener],
      ["Status", (attempt) => ui.badge(attempt.status)],
      ["Duration", (attempt) => hasTime(attempt) && duration(attempt.durationMs), "number"],
      ["When", barMaker(run, attempts), "bars"],
    ],
    "No attempts.",
  );
}

/**
 * The arrow keys move from attempt to attempt.
 * @param {Event} event
 */
function step(event) {
  const row = event.target instanceof Element ? event.target.closest("tr") : null;
  const { key } = /** @type {KeyboardEvent} */ (event);
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[key];
  if (next) {
    event.preventDefault();
    next.querySelector("button")?.focus();
    next.querySelector("button")?.click();
  }
}

/**
 * @param {(sequence: number) => void} select
 * @param {() => void} refresh Calls `show` again.
 */
export function makeTimeline(select, refresh) {
  const filters = { status: "", name: "", below: "", offset: 0 };
  const list = html("div", { class: "timeline", keydown: step });
  const tools = html("div");
  const pager = html("div", { class: "pager" });
  let latest = 0;
  /** @type {number | undefined} The attempt that was last brought into view. */
  let revealed;

  /** @param {Partial<typeof filters>} changes */
  const filter = (changes) => {
    Object.assign(filters, { offset: 0 }, changes);
    list.scrollTop = 0;
    refresh();
  };
  /** @param {string[]} names */
  const drawTools = (names) => {
    const { status, name, below } = filters;
    /** @type {[string, string][]} */
    const activities = ["", ...names].map((value) => [value, value || "All activities"]);
    const statuses = ui.statusOptions("Any status", STATUSES);
    redraw(tools, [names, status, name, below], () => [
      below && ui.button(`${below} ×`, () => filter({ below: "" })),
      ui.choice("Activity", activities, name, (to) => filter({ name: to })),
      ui.choice("Status", statuses, status, (to) => filter({ status: to })),
    ]);
  };
  /** @param {number} total */
  const drawPager = (total) => {
    const { offset } = filters;
    const end = Math.min(offset + PAGE_SIZE, total);
    const last = total - 1 - ((total - 1) % PAGE_SIZE);
    /** @type {(text: string, to: number) => HTMLElement} */
    const turn = (text, to) =>
      ui.button(text, () => filter({ offset: Math.min(Math.max(to, 0), last) }));
    redraw(pager, [offset, total], () => [
      total > PAGE_SIZE && [
        ui.muted(`${count(offset + 1)}–${count(end)} of ${count(total)}`),
        ...[turn("First", 0), turn("Previous", offset - PAGE_SIZE)],
        ...[turn("Next", end), turn("Last", last)],
      ],
    ]);
  };
  /**
   * @param {Run} run
   * @param {string[]} names
   * @param {number | undefined} chosen
   */
  const show = async (run, names, chosen) => {
    const mine = ++latest;
    const isNew = chosen !== undefined && chosen !== revealed;
    if (isNew && !(filters.status || filters.name || filters.below)) {
      filters.offset = chosen - (chosen % PAGE_SIZE); // Sequences count from 0 without gaps.
    }
    const query = { ...filters, brief: true, limit: PAGE_SIZE };
    const { value, total } = await get(`runs/${run.runId}/attempts`, query);
    if (mine === latest) {
      const data = [value, chosen, isOpen(run) && Date.now()];
      redraw(list, data, () => attemptTable(run, value, chosen, select));
      if (isNew) {
        revealed = chosen;
        reveal(list, "[aria-pressed=true]");
      }
      drawTools(names);
      drawPager(total);
    }
  };
  return { element: ui.card("Timeline", [list, pager], tools), show, filter };
}
