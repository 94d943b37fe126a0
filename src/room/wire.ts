// What goes over the room's socket: JSON-RPC, a message a line.
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import split from "split2";
import type { Delta } from "../../state/delta.ts";
import type { RoomView, Update } from "../../state/view.ts";
import { type Env, packageRoot } from "../workspace/places.ts";

/** Every version of piroom must understand `hello` and `stop`, so that any client can replace any room. */
export interface Hello {
  version: string;
  readOnly: boolean;
  /** The client's own checkout and environment, which work that it starts will use. */
  root: string;
  env: Env;
}

export type Greeting = { version: string } & Pick<RoomView, "pid" | "jobs" | "units" | "active" | "live">;

export type WireUpdate = Omit<Update, "view"> & { view?: Delta };

/** JSON-RPC error codes. They are also the CLI's exit codes. */
export const CHECK_FAILED = 1;
export const REFUSED = 2;

export function version(): string {
  return JSON.parse(readFileSync(join(packageRoot(), "package.json"), "utf8")).version;
}

/** A peer that sends nonsense, or a line past `maxLength`, is cut off. */
export function receive(socket: Socket, onMessage: (message: never) => void, maxLength?: number): void {
  const cutOff = () => socket.destroy();
  socket
    .on("error", cutOff)
    .pipe(split(JSON.parse, { maxLength }))
    .on("data", (message) => onMessage(message as never))
    .on("error", cutOff);
}

export function transmit(socket: Socket, message: unknown): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}
