// A gate's recorded result.

export const GATES = ["spec", "scope", "red", "verify", "review", "merge"] as const;
export type Gate = (typeof GATES)[number];

export interface Finding {
  severity: "blocking" | "advisory";
  text: string;
  file?: string;
  line?: number;
}

export interface CommandRecord {
  command: string;
  /** Null when it was killed. */
  exit: number | null;
  ms: number;
  timedOut?: boolean;
  /** It failed and then passed on the same tree. */
  flaky?: boolean;
}

/** A change that a person must look at, however well it did at the gates. */
export interface Risk {
  kind: string;
  path: string;
}

export interface Evidence {
  gate: Gate;
  ok: boolean;
  /** The git tree that was judged. Evidence says nothing about any other. */
  tree: string;
  at: number;
  /** One line, for a person. */
  summary: string;
  commands?: CommandRecord[];
  findings?: Finding[];
  /** The paths that a failed scope gate objects to. */
  paths?: string[];
  /** The blob that holds the output that matters. */
  log?: string;
}

/** Evidence with the text of its blob. */
export type ShownEvidence = Evidence & { output?: string };

/** Evidence as a gate returns it, before its output is put in a blob. */
export type Judgement = Omit<Evidence, "log"> & { output?: string };

/** `exit 1`, `killed` or `timed out`. */
export function endingOf({ exit, timedOut }: CommandRecord): string {
  return timedOut ? "timed out" : exit === null ? "killed" : `exit ${exit}`;
}
