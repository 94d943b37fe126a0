// The room's process. Whoever starts it reads descriptor 3: closed means "connect now", and any text is a refusal.
import { closeSync, writeSync } from "node:fs";
import { messageOf } from "../../state/refusal.ts";
import { blameExtension } from "../agent/extension-scope.ts";
import { Room } from "./room.ts";

const STARTER = 3;

process.title = "piroom-room";
for (const event of ["uncaughtException", "unhandledRejection"] as const) {
  // One session's stray exception must not take the others down.
  process.on(event, (error: unknown) => blameExtension(error) || console.error(error));
}

const room = await Room.open(process.argv[2] ?? ".", { ...process.env }).catch((error) => {
  writeSync(STARTER, messageOf(error));
});
closeSync(STARTER);
if (room) {
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => void room.stop());
  process.on("SIGHUP", () => {});
  await room.gone;
}
process.exit(0);
