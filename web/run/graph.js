// Draws a pipeline once, with each container around its activities, and colours it as a run goes.
import { Graph, layout } from "../dagre.js";
import { html, svg } from "../dom.js";
import { count, duration, words } from "../format.js";
import { leadingStatus } from "./status.js";

/** @import {Point, Size} from "../dagre.js" */
/** @import {Activity, Tally} from "../types.js" */
/** @typedef {Size & {element: HTMLElement}} Box */
/** @typedef {(activity: Activity) => HTMLElement} MakeNode */

const NODE = { width: 200, height: 52 };
const PADDING = 12;
const CAPTION_HEIGHT = 20;
/** @type {Record<string, string>} */
const CONDITIONS = {
  Succeeded: "on success",
  Failed: "on failure",
  Completed: "on completion",
  Skipped: "on skip",
};

/**
 * @param {HTMLElement} element
 * @param {Record<string, number>} lengths
 */
function place(element, lengths) {
  for (const [name, length] of Object.entries(lengths)) {
    element.style.setProperty(name, `${length}px`);
  }
  return element;
}

/**
 * @param {Activity} activity
 * @returns {[caption: string, activities: Activity[]][]}
 */
function branchesOf({ typeProperties: inside = {} }) {
  /** @type {[string, Activity[] | undefined][]} */
  const branches = [
    ["", inside?.activities],
    ["True", inside?.ifTrueActivities],
    ["False", inside?.ifFalseActivities],
  ];
  for (const { value, activities } of inside?.cases ?? []) {
    branches.push([`Case ${value}`, activities]);
  }
  branches.push(["Default", inside?.defaultActivities]);
  return branches.flatMap(([caption, list]) => (list?.length ? [[caption, list]] : []));
}

/**
 * @param {Activity} activity
 * @param {MakeNode} makeNode
 * @returns {Box}
 */
function drawActivity(activity, makeNode) {
  const element = html("div", { class: "activity" }, makeNode(activity));
  let { width, height } = NODE;
  for (const [caption, activities] of branchesOf(activity)) {
    height += PADDING;
    if (caption) {
      element.append(place(html("small", {}, caption), { left: PADDING, top: height - 4 }));
      height += CAPTION_HEIGHT - 4;
    }
    const inner = drawList(activities, makeNode);
    element.append(place(inner.element, { left: PADDING, top: height }));
    width = Math.max(width, inner.width + 2 * PADDING);
    height += inner.height;
  }
  return { element, width, height: height + (height > NODE.height ? PADDING : 0) };
}

/**
 * @param {Point[]} points
 * @param {string} condition
 */
function drawEdge(points, condition) {
  const end = points[points.length - 1];
  const stops = [...points.slice(0, -1), { x: end.x - 7, y: end.y }];
  const curves = stops.slice(1).map((to, index) => {
    const middle = (stops[index].x + to.x) / 2;
    return `C${middle},${stops[index].y} ${middle},${to.y} ${to.x},${to.y}`;
  });
  return svg(
    "g",
    { class: `edge ${condition}` },
    svg("path", { d: `M${stops[0].x},${stops[0].y}${curves.join("")}` }),
    svg("polygon", {
      points: `${end.x},${end.y} ${end.x - 8},${end.y - 4} ${end.x - 8},${end.y + 4}`,
    }),
  );
}

/**
 * dagre ends an edge wherever it meets a box. Here it leaves on the right and enters on the left.
 * @param {Point & Size} box
 * @param {Point} toward
 * @param {number} side
 */
function port(box, toward, side) {
  const reach = box.height / 2 - PADDING;
  const y = Math.min(Math.max(toward.y, box.y - reach), box.y + reach);
  return { x: box.x + (side * box.width) / 2, y };
}

/** @param {Graph} graph */
function drawEdges(graph) {
  return graph.edges().map((edge) => {
    const bends = graph.edge(edge).points.slice(1, -1);
    const from = port(graph.node(edge.v), bends[0], 1);
    const to = port(graph.node(edge.w), bends[bends.length - 1], -1);
    return drawEdge([from, ...(bends.length > 1 ? bends : []), to], edge.name);
  });
}

/** @param {Activity} activity */
function edgesInto({ dependsOn }) {
  return (dependsOn ?? []).flatMap(({ activity, dependencyConditions: given }) =>
    (given?.length ? given : ["Succeeded"]).map((text) => ({
      from: activity,
      condition: text.charAt(0).toUpperCase() + text.slice(1).toLowerCase(),
    })),
  );
}

/**
 * @param {Activity[]} activities
 * @param {MakeNode} makeNode
 * @returns {Box}
 */
function drawList(activities, makeNode) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: "LR", nodesep: 16, ranksep: 52, edgesep: 12 });
  // Names match in any case, and the prefix keeps one such as "constructor" apart from dagre's own.
  const key = (/** @type {string} */ name) => `:${name.toLowerCase()}`;
  const boxes = activities.map((activity) => {
    const { element, width, height } = drawActivity(activity, makeNode);
    graph.setNode(key(activity.name), { width, height });
    return element;
  });
  for (const activity of activities) {
    for (const { from, condition } of edgesInto(activity)) {
      if (graph.hasNode(key(from))) {
        graph.setEdge(key(from), key(activity.name), {}, condition);
      }
    }
  }
  layout(graph);
  const centres = activities.map(({ name }) => graph.node(key(name)));
  const inReadingOrder = centres
    .map((centre, index) => ({ ...centre, element: boxes[index] }))
    .sort((one, other) => one.x - other.x || one.y - other.y)
    .map(({ element, x, y, width, height }) =>
      place(element, { left: x - width / 2, top: y - height / 2, width, height }),
    );
  const { width, height } = graph.graph();
  const edges = svg("svg", { width, height, "aria-hidden": "true" }, drawEdges(graph));
  const element = html("div", { class: "level" }, edges, inReadingOrder);
  return { element: place(element, { width, height }), width, height };
}

/** @param {Tally} tally */
function summarize({ counts, durationMs }) {
  const status = leadingStatus(counts);
  const total = Object.values(counts).reduce((sum, part) => sum + part, 0);
  const word = words(status).toLowerCase();
  if (total > 1) {
    return `${count(counts[status])}${counts[status] < total ? ` of ${count(total)}` : ""} ${word}`;
  }
  return status === "Succeeded" ? duration(durationMs) : word;
}

export function legend() {
  const line = [0, 26].map((x) => ({ x, y: 6 }));
  return Object.entries(CONDITIONS).map(([condition, text]) => {
    const sample = svg("svg", { width: 26, height: 12 }, drawEdge(line, condition));
    return html("span", { class: "legend" }, sample, text);
  });
}

/**
 * @param {Activity[]} activities
 * @param {(name: string) => void} choose
 */
export function drawGraph(activities, choose) {
  /** @type {{activity: Activity, node: HTMLElement, note: HTMLElement}[]} */
  const nodes = [];
  const { element } = drawList(activities, (activity) => {
    const edges = edgesInto(activity).map((to) => `after ${to.from} ${CONDITIONS[to.condition]}`);
    const title = [`${activity.name} (${activity.type})`, ...edges].join("\n");
    const note = html("span");
    const click = () => choose(activity.name);
    const node = html(
      "button",
      { type: "button", title, click },
      html("b", {}, activity.name),
      note,
    );
    nodes.push({ activity, node, note });
    return node;
  });
  /**
   * @param {Tally[]} tallies
   * @param {string | undefined} chosen
   */
  const colour = (tallies, chosen) => {
    for (const { activity, node, note } of nodes) {
      const tally = tallies.find(({ name }) => name === activity.name);
      const isMany = Object.values(tally?.counts ?? {}).reduce((sum, part) => sum + part, 0) > 1;
      const parts = [!isMany && activity.type, tally && summarize(tally)];
      node.className = `node ${leadingStatus(tally?.counts ?? {})}`;
      node.ariaPressed = String(activity.name === chosen);
      node.ariaDisabled = String(!tally);
      note.textContent = parts.filter(Boolean).join(" · ");
    }
  };
  return { element, colour };
}
