// Refuses a replaying agent's tool calls that name a place where the accepted tests are.
// The sandbox hides those places from commands, but Pi's file tools run outside it, and some machines have none.

import { realPath } from "../agent/guard-places.ts";
import type { ToolCall } from "../agent/session.ts";
import { type Env, expandPath, homeDir, isWithin } from "../workspace/places.ts";
import type { Sight } from "../workspace/sight.ts";

const SEARCHING_TOOLS = new Set(["grep", "find"]);

/** The reason to refuse the call, if there is one. */
export function outOfSight(call: ToolCall, o: Sight & { cwd: string; env: Env }): string | undefined {
  const { command, path, pattern } = call.input;
  const words = typeof command === "string" ? command.split(/[\s;&|<>()=:,`"']+/) : [];
  const written = [path, call.tool === "find" && pattern, ...words.filter((word) => /\/|^~|^\.\./.test(word))];
  const barred = written
    .filter((text) => typeof text === "string")
    .map((text) => text.replace(/^@?(file:\/\/)?/, "").replace(/^\$\{?HOME\}?/, homeDir(o.env)))
    .map((text) => realPath(expandPath(text, o.env, o.cwd)))
    .filter((real) => !o.shown.some((folder) => isWithin(folder, real)))
    .find((real) =>
      o.hidden.some((folder) => isWithin(folder, real) || (SEARCHING_TOOLS.has(call.tool) && isWithin(real, folder))),
    );
  return barred && `${barred} is outside this ticket's work. All that you need is in your worktree, ${o.cwd}.`;
}
