// A client's end of the room's socket, and the starting of a room when there is none.

import { closeSync, mkdirSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { JSONRPCClient, type JSONRPCResponse } from "json-rpc-2.0";
import { applyDelta } from "../../state/delta.ts";
import { CheckFailed, messageOf, Refusal } from "../../state/refusal.ts";
import type { RoomLink, RoomView, Update } from "../../state/view.ts";
import { checkoutOf, type Location, locate } from "../workspace/locate.ts";
import { type Env, packageRoot, storeDir } from "../workspace/places.ts";
import { findRoom } from "./socket.ts";
import {
  CHECK_FAILED,
  type Greeting,
  type Hello,
  REFUSED,
  receive,
  transmit,
  version,
  type WireUpdate,
} from "./wire.ts";

export interface Link extends RoomLink {
  readonly greeting: Greeting;
  /** Stops the room, whatever its version. */
  stop(): Promise<void>;
}

export interface ConnectOptions {
  /** By default, a room is started if none runs. */
  start?: boolean;
  readOnly?: boolean;
  env?: Env;
}

const ROOM_GONE = "The room stopped before it answered. `piroom status` shows where things stand.";
const START_ATTEMPTS = 5;
/** A room's garbage is mostly streamed tokens. V8 would grow its young generation to 48 MB or more for them. */
const SMALL_NURSERY = "--max-semi-space-size=4";

/** The room that runs, if one does. It may be of another version. */
export async function attach(
  dir: string,
  { readOnly = false, env = process.env }: ConnectOptions = {},
  found?: Socket,
) {
  const { root, commonDir } = checkoutOf(dir, env);
  const socket = found ?? (await findRoom(commonDir));
  return socket && linkOver(socket, { version: version(), readOnly, root, env });
}

export async function connect(dir: string, options: ConnectOptions = {}): Promise<Link> {
  const { start = true, env = process.env } = options;
  // A room that is just leaving hangs up without a greeting.
  for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
    const link = await attach(dir, options);
    if (link?.greeting.version === version()) return link;
    link?.close();
    if (link) throw new Refusal(otherVersion(link.greeting.version, version()));
    if (!start) throw new Refusal("No room is running in this repository. `piroom` starts one.");
    await startRoom(checkoutOf(dir, env), env);
  }
  throw new Error(`The room keeps stopping as it starts. See ${roomLog(locate(dir).commonDir)}.`);
}

export function otherVersion(room: string, client: string): string {
  return `The room is run by piroom ${room}, and this is piroom ${client}. Run \`piroom stop\`, which keeps all work, and try again.`;
}

const roomLog = (commonDir: string) => join(storeDir(commonDir), "room.log");

/** Resolves when the new process listens, or has found another room that does. */
async function startRoom({ root, commonDir }: Location, env: Env): Promise<void> {
  if (env.PIROOM_AGENT) throw new Refusal("An agent's shell cannot start the room.");
  const [{ spawn }, { text }] = await Promise.all([import("node:child_process"), import("node:stream/consumers")]);
  mkdirSync(storeDir(commonDir), { recursive: true, mode: 0o700 });
  const log = openSync(roomLog(commonDir), "a", 0o600);
  const entry = join(packageRoot(), "dist", "room.js");
  // Its own session, so that no hang-up of this terminal reaches it.
  const room = spawn(process.execPath, [SMALL_NURSERY, entry, root], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["ignore", log, log, "pipe"],
  });
  closeSync(log);
  room.unref();
  const refusal = await text(room.stdio[3] as Socket).catch(() => "");
  if (refusal) throw new Refusal(refusal);
}

async function linkOver(socket: Socket, hello: Hello): Promise<Link | undefined> {
  const rpc = new JSONRPCClient((message) => {
    if (socket.destroyed) throw new Error(ROOM_GONE);
    transmit(socket, message);
  });
  const closed = new Promise<void>((resolve) => socket.once("close", resolve)).then(() =>
    rpc.rejectAllPendingRequests(ROOM_GONE),
  );
  let view: RoomView | undefined;
  let listener: ((update: Update) => void) | undefined;
  receive(socket, (message: JSONRPCResponse | { method: "update"; params: WireUpdate }) => {
    if (!("method" in message)) return rpc.receive(message);
    view = applyDelta(view, message.params.view);
    if (view) listener?.({ ...message.params, view });
  });

  async function request(method: string, params: unknown) {
    try {
      return await rpc.request(method, params);
    } catch (error) {
      const { code } = error as { code?: number };
      if (code === REFUSED) throw new Refusal(messageOf(error));
      throw code === CHECK_FAILED ? new CheckFailed(messageOf(error)) : new Error(messageOf(error));
    }
  }

  const greeting: Greeting | undefined = await request("hello", hello).catch(() => undefined);
  if (!greeting) return void socket.destroy();
  return {
    greeting,
    readOnly: hello.readOnly,
    closed,
    send: (command) => request("command", command),
    ask: (query) => request("query", query),
    async follow(wants, onUpdate) {
      listener = onUpdate;
      await request("follow", wants);
    },
    async stop() {
      await request("stop", {});
      await closed;
    },
    close: () => void socket.destroy(),
  };
}
