// A flow's plan, as `weft explain` gives it, with the rows that an attempt read and wrote.
import { get } from "../api.js";
import { html } from "../dom.js";
import { counted } from "../format.js";
import * as ui from "../widgets.js";

/** @import {Attempt, Json, Plan, Run} from "../types.js" */
/** @typedef {{name: string, rows?: number, sources?: Record<string, {rowsRead: number}>}} Write */

/**
 * @param {Attempt} attempt
 * @returns {Write[]}
 */
function writesOf({ output, details }) {
  /** @type {Record<string, Json>} */
  const sinks = output?.runStatus?.metrics ?? {};
  /** @type {Json[]} */
  const queries = details?.queries ?? [];
  return [
    ...Object.entries(sinks).map(([name, sink]) => ({ ...sink, name, rows: sink.rowsWritten })),
    ...queries.map((query) => ({ name: query.name, rows: query.rowsCopied ?? query.rowsRead })),
  ];
}

/**
 * @param {Plan} plan
 * @param {Write | undefined} write
 */
function drawPlan(plan, write) {
  /** @type {(name: string, kind?: string, reason?: string, rows?: number) => HTMLElement} */
  const stage = (name, kind, reason, rows) =>
    html(
      "li",
      {},
      html("div", {}, html("b", {}, name), " ", ui.muted(kind), html("small", {}, reason)),
      rows !== undefined && html("span", { class: "number" }, counted(rows, "row")),
    );
  const steps = (plan.steps ?? []).filter(({ step }) => step !== plan.query);
  const sources = new Map(Object.entries(write?.sources ?? {}));
  const unlisted = [...sources].filter(([name]) => !steps.some(({ step }) => step === name));
  return html(
    "ol",
    { class: "plan" },
    unlisted.map(([name, source]) => stage(name, "source", "", source.rowsRead)),
    steps.map(({ step, function: kind, route, reason }) =>
      stage(step, [kind, route].filter(Boolean).join(" · "), reason, sources.get(step)?.rowsRead),
    ),
    stage(
      plan.query ?? "",
      [plan.sink, plan.mode, plan.route].filter(Boolean).join(" · "),
      plan.reason,
      write?.rows,
    ),
  );
}

/** @param {Attempt} attempt */
export function isFlow({ type, status }) {
  return ["ExecuteDataFlow", "RefreshDataflow"].includes(type) && status !== "Skipped";
}

/**
 * @param {Run} run
 * @param {Attempt} attempt
 */
export async function flowPlan(run, attempt) {
  const { dataflow, dataFlow, dataflowId } = attempt.input ?? {};
  const item = (dataflow ?? dataFlow)?.referenceName ?? dataflowId ?? run.file;
  const writes = writesOf(attempt);
  /** @type {{plans: Plan[], problem?: Error}} */
  const { plans, problem } = await get("plan", { item }).catch((error) => ({
    plans: writes.map(({ name }) => ({ query: name })),
    problem: error,
  }));
  const drawn = plans.map((plan) =>
    drawPlan(
      plan,
      writes.find(({ name }) => name === plan.query),
    ),
  );
  const note = "The steps are those of the definition as it is now; the rows are this attempt’s.";
  return [drawn, problem ? ui.muted(`No steps: ${problem.message}`) : ui.muted(note)];
}
