// What the monitor uses of dagre.js, which the build puts beside this file.
export type Point = { x: number; y: number };
export type Size = { width: number; height: number };

export class Graph {
  constructor(options: { multigraph: boolean });
  setGraph(options: { rankdir: string; nodesep: number; ranksep: number; edgesep: number }): void;
  setNode(name: string, size: Size): void;
  setEdge(from: string, to: string, label: object, name: string): void;
  hasNode(name: string): boolean;
  graph(): Size;
  node(name: string): Point & Size;
  edges(): { v: string; w: string; name: string }[];
  edge(edge: object): { points: Point[] };
}

export function layout(graph: Graph): void;
