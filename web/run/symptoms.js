// What the server's symptoms are called, and what to do about each.
import { html } from "../dom.js";
import { count } from "../format.js";
import { badge, button } from "../widgets.js";

/** @import {Symptom} from "../types.js" */

/** @type {Record<string, [title: string, advice: string]>} */
const SYMPTOMS = {
  hiddenFailure: [
    "Hid a failure",
    "failed, yet the run succeeded. If that is not meant, end its failure path with a Fail activity.",
  ],
  noRows: [
    "Copied no rows",
    "succeeded with no rows. Look in its input for a watermark that never moves or a misnamed parameter.",
  ],
  skippedRows: ["Skipped rows", "left out rows that did not fit. Its details name the first."],
  retriedAppend: [
    "May have doubled rows",
    "appended on a retry, so the failed try may have left rows too. Clear the target first, or upsert.",
  ],
  staleModel: [
    "Refreshed after a failure",
    "ran after a failure, so the model may show old data. Let it follow the load on success only.",
  ],
  nobodyTold: [
    "Nobody was told",
    "failed, and no message followed. Notices are sent only for triggered runs.",
  ],
};

/** @param {Symptom[]} symptoms */
export function symptomBadges(symptoms) {
  return symptoms.map(({ kind }) => badge("warning", SYMPTOMS[kind][0]));
}

/**
 * @param {Symptom[]} symptoms
 * @param {(sequence: number) => void} select
 */
export function symptomNotices(symptoms, select) {
  return symptoms.map((symptom) => {
    const [title, advice] = SYMPTOMS[symptom.kind];
    return html(
      "p",
      { class: "notice warning" },
      html("strong", {}, `${title}. `),
      button(symptom.path, () => select(symptom.sequence), "plain"),
      symptom.count > 1 && ` (and ${count(symptom.count - 1)} more)`,
      ` ${advice}`,
    );
  });
}
