// The one table of keys. It drives the footer, the help, the palette and docs/keys.md.
import { Refusal } from "../state/refusal.ts";

export interface Binding {
  keys: string[];
  /** A word or two, for the footer. */
  label: string;
  does: string;
  /** It changes something, so a screen that only watches cannot use it. */
  changes: boolean;
}

const look = (keys: string, label: string, does: string): Binding => ({
  keys: keys.split(" ").filter(Boolean),
  label,
  does,
  changes: false,
});
const change = (keys: string, label: string, does: string): Binding => ({ ...look(keys, label, does), changes: true });

export const GROUPS = {
  Move: {
    down: look("j down", "down", "Down"),
    up: look("k up", "up", "Up"),
    next: look("tab l right", "next", "Next pane, decision or checkpoint"),
    previous: look("shift+tab h left", "previous", "Previous pane, decision or checkpoint"),
    "page-down": look("space pageDown ctrl+d", "page down", "A page down"),
    "page-up": look("b pageUp ctrl+u", "page up", "A page up"),
    top: look("g home", "top", "To the start"),
    bottom: look("G end", "end", "To the end, and follow a live session"),
    "next-section": look("]", "next section", "Next file, section, tool call or page of panes"),
    "previous-section": look("[", "previous section", "Previous file, section, tool call or page of panes"),
    pick: look("1 2 3 4 5 6 7 8 9", "pick", "Choose a pane, or an answer, by its number"),
    open: look("enter", "open", "Open a decision, a pane or a tool call"),
    back: look("escape", "back", "Go back"),
    search: look("/", "search", "Search the text, or find a ticket"),
    "next-match": look("n", "next match", "Next match, while searching"),
    "previous-match": look("N", "previous match", "Previous match"),
  },
  Look: {
    inbox: look("i", "inbox", "Open the inbox, or go to the next decision"),
    zoom: look("z", "zoom", "Show the whole session"),
    unfold: look("o", "open all", "Open or fold all thinking and tool calls"),
    diff: look("d", "diff", "Show the task's diff"),
    ticket: look("v", "ticket", "Show the ticket, its worktree and its evidence"),
    packet: look("p", "packet", "Preview the packet, with its size by section"),
    checkpoints: look("C", "checkpoints", "Show the checkpoints, each with its diff"),
    telemetry: look("t", "telemetry", "Show telemetry and the timeline"),
    features: look("f", "features", "Go to another feature"),
    recap: look("w", "meanwhile", "Show what happened while you were away"),
  },
  Decide: {
    approve: change("a", "approve", "Approve, accept, or take the recommended answer"),
    reject: change("r", "reject", "Reject, ask for changes, or call a question needless"),
    answer: change("A", "answer", "Answer in your own words"),
    comment: change("c", "comment", "Comment on a line of the diff"),
    edit: change("e", "edit", "Edit the spec or the ticket in $EDITOR"),
    enough: change("E", "enough", "Enough questions: write the spec"),
    scout: change("O", "scout", "Have a scout propose ownership"),
    land: change("L", "land", "Land the feature on its base branch"),
    "pull-request": change("M", "pull request", "Open a pull request for the feature"),
  },
  Steer: {
    new: change("n", "new feature", "Start a new feature"),
    import: change("I", "import", "Import a spec and tickets"),
    say: change("s", "steer", "Send a message after the current step"),
    "say-now": change("S", "interrupt", "Send a message now, interrupting"),
    pause: change("x", "pause", "Pause the task"),
    "pause-all": change("X", "pause all", "Pause everything"),
    resume: change("R", "resume", "Resume what is paused or interrupted, or from a checkpoint"),
    retry: change("T", "retry", "Try the task again, with a note"),
    drop: change("D", "drop", "Drop the ticket"),
    revert: change("U", "revert", "Revert an accepted ticket"),
    model: change("m", "model", "Change the task's model"),
    jobs: change("J", "jobs", "Change how many tickets run at once"),
    rate: change("*", "rate", "Rate the task from 1 to 5"),
    shell: change("!", "shell", "Open a shell in the worktree"),
    "take-over": change("P", "open in Pi", "Take the session over in Pi itself"),
    "hand-back": change("H", "hand back", "Hand the session back to the room"),
  },
  Room: {
    help: look("?", "keys", "Show the keys"),
    palette: look(": ctrl+p", "commands", "Find a command by name"),
    confirm: change("y", "yes", "Confirm"),
    redraw: look("ctrl+l", "redraw", "Draw the screen again"),
    suspend: look("ctrl+z", "suspend", "Suspend the screen"),
    clean: change("", "clean", "Remove the worktrees and branches that are safely merged"),
    detach: look("q ctrl+c", "detach", "Detach: the work goes on"),
    stop: change("Q", "stop", "Stop the room and all it started"),
  },
} satisfies Record<string, Record<string, Binding>>;

type Groups = typeof GROUPS;
export type Action = { [Group in keyof Groups]: keyof Groups[Group] }[keyof Groups];

export const BINDINGS: Record<Action, Binding> = Object.assign({}, ...Object.values(GROUPS));
export const actionsOf = (group: object) => Object.keys(group) as Action[];

const NAMED_KEYS = "enter escape tab space backspace delete insert up down left right home end pageUp pageDown";
const OTHER_NAMES: Record<string, string> = { esc: "escape", return: "enter", pgup: "pageup", pgdn: "pagedown" };
const SHOWN_AS: Record<string, string> = { escape: "esc", pageUp: "pgup", pageDown: "pgdn" };

/** A key as people write it (`Ctrl-P`, `shift+g`, `Esc`) under the name that the decoder gives it. */
function keyName(written: string): string | undefined {
  const [, prefix = "", last = ""] = /^((?:(?:ctrl|alt|shift)\s*[-+]\s*)*)(.+)$/i.exec(written.trim()) ?? [];
  const held = ["shift", "ctrl", "alt"].filter((modifier) => prefix.toLowerCase().includes(modifier));
  const lower = OTHER_NAMES[last.toLowerCase()] ?? last.toLowerCase();
  if ([...last].length === 1) {
    if (held.length === 0) return last;
    if (held.includes("shift")) return held.length === 1 && /[a-z]/.test(lower) ? last.toUpperCase() : undefined;
    return [...held, lower].join("+");
  }
  const named = /^f([1-9]|1[0-2])$/.test(lower) ? lower : NAMED_KEYS.split(" ").find((n) => n.toLowerCase() === lower);
  return named && [...held, named].join("+");
}

/** The table with the `keys` setting applied. A key that is given to an action is taken from the one that had it. */
export class Keymap {
  private readonly keys = new Map<Action, string[]>();

  constructor(settings: Record<string, string[]> = {}) {
    const given = new Map<string, string>();
    for (const [action, keys] of Object.entries(settings)) {
      if (!Object.hasOwn(BINDINGS, action)) {
        throw new Refusal(`keys.${action}: there is no such action (${actionsOf(BINDINGS).join(", ")} exist).`);
      }
      for (const written of keys) {
        const key = keyName(written);
        if (!key) throw new Refusal(`keys.${action}: "${written}" is no key; write one like g, G, ctrl+g or enter.`);
        const other = given.get(key) ?? action;
        if (other !== action) throw new Refusal(`keys.${action}: "${written}" is given to ${other} too; change one.`);
        given.set(key, action);
      }
    }
    for (const action of actionsOf(BINDINGS)) {
      const own = [...given].filter(([, owner]) => owner === action).map(([key]) => key);
      this.keys.set(action, action in settings ? own : BINDINGS[action].keys.filter((key) => !given.has(key)));
    }
  }

  /** In the table's order: the first that applies is the one to run. */
  actionsFor(key: string): Action[] {
    return actionsOf(BINDINGS).filter((action) => this.keysOf(action).includes(key));
  }

  keysOf(action: Action): string[] {
    return this.keys.get(action) ?? [];
  }

  /** The keys as a person reads them. */
  shown(action: Action): string[] {
    const keys = this.keysOf(action);
    return keys.join("") === "123456789" ? ["1-9"] : keys.map((key) => SHOWN_AS[key] ?? key);
  }

  /** The key to name in a hint. An action with none is still in the palette. */
  main(action: Action): string {
    return this.shown(action)[0] ?? `${this.shown("palette")[0] ?? ""}${action}`;
  }
}
