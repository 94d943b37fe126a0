// What an extension sees in place of Pi's terminal: its dialogs become decisions, and its notices go to the transcript.
import type { ExtensionUIContext, ExtensionUIDialogOptions } from "@mariozechner/pi-coding-agent";
import { outsideExtension } from "./extension-scope.ts";
import type { Reporter } from "./reporter.ts";
import type { ExtensionPrompt } from "./session.ts";

export type Ask = (prompt: ExtensionPrompt, signals: AbortSignal[]) => Promise<string | undefined>;

/** `inert` is Pi's own stand-in for no terminal: widgets, status lines and the like do nothing. */
export function extensionUi(inert: ExtensionUIContext, ask: Ask, reporter: Reporter): ExtensionUIContext {
  const dialog = (prompt: ExtensionPrompt, { signal, timeout }: ExtensionUIDialogOptions = {}) =>
    outsideExtension(() => ask(prompt, [signal ?? [], timeout ? AbortSignal.timeout(timeout) : []].flat()));
  const tones = { info: "info", warning: "warn", error: "bad" } as const;
  const ui: Partial<ExtensionUIContext> = {
    async select(title, options, limits) {
      const answer = await dialog({ title, options }, limits);
      return options.find((option) => option === answer);
    },
    confirm: async (title, body, limits) => (await dialog({ title, body, options: ["Yes", "No"] }, limits)) === "Yes",
    input: (title, body, limits) => dialog({ title, body, open: true }, limits),
    editor: (title, body) => dialog({ title, body, open: true }),
    notify: (text, type = "info") => outsideExtension(() => reporter.notice(tones[type] ?? "info", String(text))),
  };
  return { ...inert, ...ui };
}
