// The forms that start, rerun and cancel a run.
import { get, post } from "../api.js";
import { html } from "../dom.js";
import { plain } from "../format.js";
import { address, ask, field, muted } from "../widgets.js";

/** @import {Item, Json, Run} from "../types.js" */

/** @param {HTMLTextAreaElement} area */
const linesOf = (area) => area.value.split("\n").filter((line) => line.trim());

/**
 * @param {string} line
 * @returns {[string, string]}
 */
function readPair(line) {
  const mark = line.indexOf("=");
  if (mark < 1) {
    throw new Error(`Write a parameter as NAME=VALUE, not “${line}”.`);
  }
  return [line.slice(0, mark).trim(), line.slice(mark + 1)];
}

/**
 * Only what the user has changed is sent, as text that the run converts to the declared type. So
 * a default stays the definition's own, and the mask of a secret is never taken for its value.
 * @param {Item | undefined} item
 * @param {Record<string, Json>} earlier
 */
function parameterForm(item, earlier) {
  const inputs = Object.entries(item?.parameters ?? {}).map(([name, declared]) => {
    const kind = declared?.type ?? "";
    const isSecret = kind.toLowerCase() === "securestring";
    const value = isSecret ? "" : plain(earlier[name] ?? declared?.defaultValue ?? "");
    const type = isSecret ? "password" : "text";
    const input = html("input", { type, value, autocomplete: "off", spellcheck: "false" });
    return { name, input, shown: input.value, label: field([name, " ", muted(kind)], input) };
  });
  const others = html("textarea", { rows: 3, placeholder: "NAME=VALUE", spellcheck: "false" });
  const content = [
    inputs.map(({ label }) => label),
    item?.type !== "DataPipeline" && field("Parameters, one to a line", others),
  ];
  const read = () =>
    Object.fromEntries([
      ...inputs
        .filter(({ input, shown }) => input.value !== shown)
        .map(({ name, input }) => [name, input.value]),
      ...linesOf(others).map(readPair),
    ]);
  return { content, read };
}

/** @param {Run} run */
function open(run) {
  location.hash = address(["runs", run.runId]);
}

/** @param {Item} item */
export function askToRun(item) {
  const form = parameterForm(item, {});
  ask(`Run ${item.name}`, form.content, "Run", async () =>
    open(await post("runs", { item: item.id, parameters: form.read() })),
  );
}

/** @param {Run} run */
export async function askToRerun(run) {
  /** @type {{value: Item[]}} */
  const items = await get("items").catch(() => ({ value: [] }));
  const item = items.value.find(({ file, name }) => [file, `${file}#${name}`].includes(run.file));
  const form = parameterForm(item, run.parameters ?? {});
  const again = html("textarea", { rows: 2 });
  const done = html("textarea", { rows: 2 });
  const content = [
    html("p", {}, "Does again only what did not succeed, with the definitions as they are now."),
    form.content,
    html(
      "details",
      {},
      html("summary", {}, "Decide for single activities"),
      field("Do again: a name or a path to a line", again),
      field("Assume done", done),
    ),
  ];
  ask(`Rerun ${run.item}`, content, "Rerun", async () => {
    const body = { parameters: form.read(), again: linesOf(again), assumeDone: linesOf(done) };
    open(await post(`runs/${run.runId}/rerun`, body));
  });
}

/** @param {Run} run */
export function askToCancel(run) {
  const text = html("p", {}, "What it has committed stays. A rerun can do the rest.");
  ask(`Cancel ${run.item}`, text, "Cancel the run", () => post(`runs/${run.runId}/cancel`));
}
