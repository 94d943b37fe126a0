// What a pane shows of a task: its sessions, gates and messages, in order.

export type Entry = { id: string; node?: string } & (
  | { kind: "text" | "thinking"; text: string }
  /** What a session was told: a packet, the controller's feedback, or a person's message. */
  | { kind: "told"; by: "packet" | "controller" | "person"; text: string; pending?: boolean }
  /** A tool call or a gate's command. `text` is its output so far. */
  | {
      kind: "tool";
      tool: string;
      summary: string;
      status: "running" | "ok" | "failed";
      text: string;
      diff?: string;
      ms?: number;
    }
  | { kind: "notice"; tone: "info" | "good" | "warn" | "bad"; text: string }
);

/** `put` adds an entry, or replaces the one with its id. `append` adds to an entry's text. */
export type EntryChange = { op: "put"; entry: Entry } | { op: "append"; id: string; text: string };
