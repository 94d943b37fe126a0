// The room's process. Whoever starts it reads descriptor 3: closed means "connect now", and any text is a refusal.
import { closeSync, writeSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { messageOf } from "../../state/refusal.ts";
import { blameExtension } from "../agent/extension-scope.ts";
import { Room } from "./room.ts";

const STARTER = 3;

process.title = "piroom-room";
// Each request leaves copies of its whole conversation behind, and V8 would let the heap grow fourfold before it looks.
setFlagsFromString("--heap-growing-percent=50");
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
