// One attempt: its error, then its input, then its output, which is the order of a diagnosis.
import { html } from "../dom.js";
import { count, duration, size, time } from "../format.js";
import * as ui from "../widgets.js";
import { flowPlan, isFlow } from "./plan.js";
import { isOpen } from "./status.js";

/** @import {Child} from "../dom.js" */
/** @import {Attempt, Run} from "../types.js" */

/**
 * @param {string} title
 * @param {Child} content
 */
function section(title, content, open = true) {
  return html("details", { open }, html("summary", { "data-key": title }, title), content);
}

/**
 * Nothing for a value that is null or has no members.
 * @param {string} title
 * @param {unknown} value
 */
export function valueSection(title, value, open = true) {
  const isEmpty = ["null", "{}", "[]"].includes(JSON.stringify(value ?? null));
  return !isEmpty && section(title, ui.code(value), open);
}

/**
 * @param {Run} run
 * @param {Attempt} attempt
 * @param {(below: string) => void} narrow Shows in the timeline only the paths that begin so.
 */
export function drawAttempt(run, attempt, narrow) {
  const { error, output, details, path, name } = attempt;
  const { printed, ...others } = details;
  const around = path.slice(0, -name.length);
  const body = html(
    "div",
    { class: "body attempt" },
    error?.message && html("p", { class: "notice Failed" }, error.message),
    ui.facts({
      Type: attempt.type,
      Code: error?.errorCode && String(error.errorCode),
      Inside: around && ui.button(around.slice(0, -1), () => narrow(around), "plain"),
      Started: time(attempt.startedAt),
      Duration: !isOpen(attempt) && duration(attempt.durationMs),
      Try: (attempt.attempt > 1 || details.retried) && String(attempt.attempt),
      Rows: typeof output?.rowsCopied === "number" && count(output.rowsCopied),
      Written: output?.dataWritten > 0 && size(output.dataWritten),
      Route: details.route,
      Result: details.reused && "Kept from an earlier run",
    }),
    isFlow(attempt) && !isOpen(attempt) && section("Plan", ui.later(flowPlan(run, attempt))),
    valueSection("Input", attempt.input),
    valueSection("Output", output),
    valueSection("Printed", printed || null),
    valueSection("Details", others, false),
  );
  return ui.card([name, ui.badge(attempt.status)], body);
}
