// One run: its graph, its timeline and one attempt, which is at first the first that failed.
import { get, poll } from "../api.js";
import { fill, html, redraw, reveal } from "../dom.js";
import { duration, plain, shorten, time } from "../format.js";
import * as ui from "../widgets.js";
import { askToCancel, askToRerun } from "./actions.js";
import { drawAttempt, valueSection } from "./attempt.js";
import { drawGraph, legend } from "./graph.js";
import { isOpen } from "./status.js";
import { symptomNotices } from "./symptoms.js";
import { makeTimeline } from "./timeline.js";

/** @import {Attempt, Digest, Page, Run} from "../types.js" */

/**
 * @param {Run} run
 * @param {Digest} digest
 * @param {(sequence: number) => void} select
 */
function drawCause({ error }, { cause }, select) {
  if (!cause?.message) {
    return error && ui.failure(error.message);
  }
  const opener = ui.button(cause.path, () => select(cause.sequence), "plain");
  const parts = [html("strong", {}, "First failure. "), opener, ": ", shorten(cause.message, 400)];
  return html("p", { class: "notice Failed" }, parts);
}

/**
 * @param {Run} run
 * @param {Digest} digest
 * @param {(sequence: number) => void} select
 */
function drawSummary(run, digest, select) {
  const trigger = run.trigger?.TriggerName;
  const parameters = Object.entries(run.parameters ?? {}).map(([name, value]) =>
    shorten(`${name} = ${plain(value)}`, 60),
  );
  const action = isOpen(run)
    ? ui.button("Cancel…", () => askToCancel(run))
    : run.status !== "Succeeded" && ui.button("Rerun…", () => askToRerun(run), "primary");
  return [
    ui.heading(
      [run.item, ui.badge(run.status)],
      ui.link("Findings", ["findings"], { item: run.item }),
      ui.link("Reruns", ["runs"], { groupId: run.groupId }),
      action,
    ),
    ui.facts({
      Started: time(run.startedAt),
      Duration: !isOpen(run) && duration(run.durationMs),
      "Started by": trigger ? ui.link(trigger, ["triggers", trigger]) : "Manual",
      Run: run.runId.slice(0, 8),
      "Rerun of": run.rerunOf && ui.link(run.rerunOf.slice(0, 8), ["runs", run.rerunOf]),
      Parameters: parameters.join(", "),
    }),
    run.status !== "Succeeded" && drawCause(run, digest, select),
    symptomNotices(digest.symptoms, select),
  ];
}

/** @param {Run} run */
function drawValues(run) {
  const sections = [
    valueSection("Warnings", run.warnings?.join("\n") || null),
    valueSection("Error", run.error, false),
    valueSection("Parameters", run.parameters, false),
    valueSection("Variables", run.variables, false),
    valueSection("Return value", run.returnValue, false),
    valueSection("Trigger", run.trigger, false),
  ];
  return sections.some(Boolean) && ui.card("The run", html("div", { class: "body" }, sections));
}

/**
 * The graph of one of the pipelines that a run has reached.
 * @param {string} path
 * @param {(sequence: number) => void} select
 * @param {(pipeline: string) => void} turnTo
 */
function makeCanvas(path, select, turnTo) {
  const canvas = html("div", { class: "canvas" });
  const picker = html("div");
  /** @type {Map<string, ReturnType<typeof drawGraph>>} */
  const graphs = new Map();
  /** @type {Digest["activities"]} */
  let tallies = [];

  /** @param {string} name */
  const choose = (name) => {
    const tally = tallies.find((activity) => activity.name === name);
    return tally && select(tally.sequence);
  };
  /**
   * @param {Digest} digest
   * @param {string} pipeline
   * @param {Attempt | undefined} chosen
   */
  const show = async (digest, pipeline, chosen) => {
    if (!graphs.has(pipeline) && digest.activities.length) {
      const outline = await get(`${path}/outline`, { pipeline }).catch(() => null);
      if (outline?.activities?.length) {
        graphs.set(pipeline, drawGraph(outline.activities, choose));
      }
    }
    const graph = graphs.get(pipeline);
    const names = [...new Set(digest.activities.map((tally) => tally.pipeline))];
    /** @type {[string, string][]} */
    const options = names.map((name) => [name, name]);
    redraw(picker, [names, pipeline], () => [
      names.length > 1 && ui.choice("Pipeline", options, pipeline, turnTo),
    ]);
    tallies = digest.activities.filter((tally) => tally.pipeline === pipeline);
    graph?.colour(tallies, chosen?.pipeline === pipeline ? chosen.name : undefined);
    if (!graph?.element.isConnected) {
      fill(canvas, graph?.element ?? ui.empty("No activity has begun."));
      reveal(canvas, "[aria-pressed=true]");
    }
  };
  return { element: ui.card("Graph", canvas, legend(), picker), show };
}

/** @param {Page} page */
export async function showRun({ root, parts: [runId], query, signal }) {
  const path = `runs/${encodeURIComponent(runId)}`;
  /** @type {Run} */
  let run;
  /** @type {Digest} */
  let digest;
  let chosen = query.has("attempt") ? Number(query.get("attempt")) : undefined;
  /** @type {string | undefined} The pipeline to draw, if not that of the attempt. */
  let pipeline;
  let latest = 0;

  /** @param {unknown} error */
  const complain = (error) => redraw(detail, String(error), () => ui.failure(error));
  const refresh = () => draw().catch(complain);
  /** @param {number} sequence */
  const select = (sequence) => {
    [chosen, pipeline] = [sequence, undefined];
    history.replaceState(null, "", ui.address(["runs", runId], { attempt: sequence }));
    refresh();
  };
  /** @param {string} below */
  const narrow = (below) => timeline.filter({ below, status: "", name: "" });
  const summary = html("div", { class: "page" });
  const detail = html("div");
  const values = html("div");
  const timeline = makeTimeline(select, refresh);
  const canvas = makeCanvas(path, select, (name) => {
    pipeline = name;
    refresh();
  });

  async function draw() {
    const mine = ++latest;
    const { cause, symptoms, activities } = digest;
    const sequence = chosen ?? (cause ?? symptoms[0] ?? activities[0])?.sequence;
    const names = [...new Set(activities.map(({ name }) => name))];
    const shown = timeline.show(run, names, sequence).catch(complain);
    /** @type {Attempt | undefined} */
    const attempt = sequence === undefined ? undefined : await get(`${path}/attempts/${sequence}`);
    if (mine === latest) {
      redraw(detail, [attempt], () => attempt && drawAttempt(run, attempt, narrow));
      await canvas.show(digest, pipeline ?? attempt?.pipeline ?? run.item, attempt);
    }
    await shown;
  }

  const left = html("div", { class: "page" }, timeline.element, values);
  root.append(summary, canvas.element, html("div", { class: "pair" }, left, detail));
  await poll(signal, 700, async () => {
    run = await get(path); // First, so that the digest of a run that has ended is complete.
    digest = await get(`${path}/digest`);
    if (signal.aborted) {
      return false;
    }
    document.title = `${run.item}: ${run.status} · weft`;
    const data = [run, digest.symptoms, digest.cause];
    redraw(summary, data, () => drawSummary(run, digest, select));
    redraw(values, run, () => drawValues(run));
    await draw();
    return isOpen(run);
  });
}
