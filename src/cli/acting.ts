// The commands that ask something of the room and print its answer.
import { relative, resolve } from "node:path";
import { formatDuration, formatTokens } from "../../state/amounts.ts";
import type { Command } from "../../state/commands.ts";
import { Refusal } from "../../state/refusal.ts";
import type { RoomLink } from "../../state/view.ts";
import { attach, type ConnectOptions, connect } from "../room/client.ts";
import { readText } from "../store/text-file.ts";
import { oneLine, reveal } from "../terminal/sanitize.ts";
import { type Common, columns, printError, show } from "./output.ts";

const REQUEST_BYTES = 100_000;

export async function withRoom<Result>(
  dir: string,
  work: (link: RoomLink) => Promise<Result>,
  options?: ConnectOptions,
) {
  const link = await connect(dir, options);
  try {
    return await work(link);
  } finally {
    link.close();
  }
}

export async function send(options: Common, command: Command): Promise<void> {
  const outcome = await withRoom(options.dir, (link) => link.send(command));
  if ("warnings" in outcome) for (const warning of outcome.warnings) printError(`warning: ${warning}`);
  show(options, outcome, ({ message }) => message);
}

export function newFeature(feature: string, words: string[], options: Common & { from?: string }): Promise<void> {
  const file = options.from && relative(".", resolve(options.dir, options.from));
  const request = [words.join(" "), file && readText(file, REQUEST_BYTES)].filter(Boolean).join("\n\n");
  if (!request.trim())
    throw new Refusal(`Say what to build: piroom new ${feature} "a sentence or two", or --from FILE.`);
  return send(options, { type: "new", feature, request });
}

export async function stop(options: Common): Promise<void> {
  const link = await attach(options.dir);
  await link?.stop();
  show(
    options,
    { message: link ? "Stopped the room. All work is kept." : "No room is running." },
    ({ message }) => message,
  );
}

const look = <Result>({ dir }: Common, work: (link: RoomLink) => Promise<Result>) =>
  withRoom(dir, work, { readOnly: true });

export async function packet(task: string, options: Common): Promise<void> {
  const found = await look(options, (link) => link.ask({ type: "packet", task }));
  show(options, found, ({ text }) => text);
  if (options.json) return;
  const rows = found.sections.map(({ name, tokens, cut }) => [name, formatTokens(tokens), cut ? "cut" : ""]);
  printError(
    `\nAbout ${formatTokens(found.tokens)} tokens, of ${formatTokens(found.limit)} allowed:\n${columns(rows, "  ")}`,
  );
}

export async function diff(task: string, options: Common & { checkpoint?: number }): Promise<void> {
  const found = await look(options, (link) => link.ask({ type: "diff", task, checkpoint: options.checkpoint }));
  show(options, found, ({ patch }) => reveal(patch).replace(/\n$/, "") || `${task} has no changes.`);
}

export async function checkpoints(task: string, options: Common): Promise<void> {
  const found = await look(options, (link) => link.ask({ type: "checkpoints", task }));
  const rows = found.map(({ number, at, step, node, why, commit }) => [
    String(number),
    `${formatDuration(Date.now() - at)} ago`,
    `step ${step}`,
    commit.slice(0, 8),
    oneLine(`${node}: ${why}`),
  ]);
  show(options, found, () => columns(rows) || `${task} has no checkpoints yet.`);
}
