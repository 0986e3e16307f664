// The server's answers, as far as the page reads them.

// biome-ignore lint/suspicious/noExplicitAny: inputs and outputs have the shapes that users give them.
export type Json = any;

export interface Page {
  root: HTMLElement;
  /** What follows the page's name in the address. */
  parts: string[];
  query: URLSearchParams;
  /** Aborted when the user leaves the page. */
  signal: AbortSignal;
}

export interface Run {
  runId: string;
  item: string;
  file: string;
  status: string;
  startedAt: string;
  durationMs: number;
  groupId: string;
  rerunOf?: string;
  error?: { message: string; target?: string };
  parameters?: Record<string, Json>;
  variables?: Record<string, Json>;
  returnValue?: Json;
  trigger?: Record<string, Json>;
  warnings?: string[];
}

export interface Attempt {
  sequence: number;
  name: string;
  type: string;
  status: string;
  pipeline: string;
  path: string;
  attempt: number;
  startedAt: string;
  durationMs: number;
  input: Json;
  output: Json;
  error: { message: string; errorCode?: string } | null;
  details: Json;
}

export interface Tally {
  pipeline: string;
  name: string;
  counts: Record<string, number>;
  durationMs: number;
  /** Its first failure, or else its last attempt. */
  sequence: number;
}

export interface Symptom {
  kind: string;
  count: number;
  sequence: number;
  path: string;
}

export interface Digest {
  activities: Tally[];
  symptoms: Symptom[];
  /** The first failure. */
  cause?: { sequence: number; path: string; message?: string };
}

export interface Activity {
  name: string;
  type: string;
  dependsOn?: { activity: string; dependencyConditions?: string[] }[];
  typeProperties?: {
    activities?: Activity[];
    ifTrueActivities?: Activity[];
    ifFalseActivities?: Activity[];
    defaultActivities?: Activity[];
    cases?: { value: string; activities?: Activity[] }[];
  };
}

export interface Item {
  id: string;
  name: string;
  type: string;
  file: string;
  canRun: boolean;
  parameters?: Record<string, { type?: string; defaultValue?: Json } | null>;
}

export interface Trigger {
  name: string;
  type: string;
  state: string;
  problem?: string;
  backlog: number;
  file: string;
  items: string[];
  timeZone?: string;
  watches?: string;
  next: { time: string; localTime?: string }[];
  firings: { time: string; status: string; attempt: number; runId?: string }[];
}

export interface Plan {
  query?: string;
  activity?: string;
  sink?: string;
  mode?: string;
  route?: string;
  reason?: string;
  steps?: { step: string; function?: string; route?: string; reason?: string }[];
}

export interface Finding {
  severity: string;
  rule: string;
  item: string;
  file: string;
  line?: number;
  message: string;
}
