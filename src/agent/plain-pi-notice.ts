// Tells the person at a plain Pi something, outside the model's context.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { sanitize } from "../terminal/sanitize.ts";

export function tell(context: ExtensionContext, text: string, tone: "info" | "warning" | "error" = "info"): void {
  // Under `pi -p` a notification goes nowhere, and stdout is for the model's answer.
  if (context.hasUI) context.ui.notify(sanitize(text), tone);
  else process.stderr.write(`${sanitize(text)}\n`);
}
