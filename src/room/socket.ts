// Finds a repository's room by its socket, and makes sure that there is only one.

import { once } from "node:events";
import { linkSync, mkdirSync, rmSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { codeOf } from "../../state/refusal.ts";
import { digest } from "../store/digest.ts";
import { socketsDir } from "../workspace/places.ts";
import { namesIn } from "../workspace/small-files.ts";

// Replacing a dead room's socket cannot be done atomically. So each room takes the next number, which `link` grants
// to one process only, and the room is whoever has the highest.

export const socketFolder = (commonDir: string) => join(socketsDir(), digest(commonDir));

function highest(folder: string): number {
  const names = namesIn(folder);
  return Math.max(0, ...names.flatMap((name) => (/^\d+$/.test(name) ? Number(name) : [])));
}

async function dial(path: string): Promise<Socket | undefined> {
  // A room that is just leaving may reset it before its reader listens.
  const socket = connect(path).on("error", () => {});
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ECONNREFUSED" || code === "ENOENT" || code === "ECONNRESET") return undefined;
    throw error;
  }
}

export function findRoom(commonDir: string): Promise<Socket | undefined> {
  const folder = socketFolder(commonDir);
  return dial(join(folder, String(highest(folder))));
}

/** Has `server` listen as the repository's room. False, with the server closed, if there is one already. */
export async function claimRoom(commonDir: string, server: Server): Promise<boolean> {
  const folder = socketFolder(commonDir);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // It listens before it takes a number, so that a numbered socket that refuses is surely dead.
  const own = join(folder, `p${process.pid}-${Math.random().toString(36).slice(2, 8)}`);
  await once(server.listen(own), "listening");
  for (;;) {
    const last = highest(folder);
    const other = await dial(join(folder, String(last)));
    if (other) {
      other.destroy();
      server.close();
      return false;
    }
    try {
      linkSync(own, join(folder, String(last + 1)));
    } catch (error) {
      if (codeOf(error) === "EEXIST") continue;
      throw error;
    }
    if (highest(folder) > last + 1) continue;
    for (const path of [own, join(folder, String(last))]) rmSync(path, { force: true });
    return true;
  }
}
