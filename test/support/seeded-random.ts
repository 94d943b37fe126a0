// Random numbers from 0 to 1 that are the same on every run.
import { createHash } from "node:crypto";

export function seededRandom(seed: number) {
  let pool = Buffer.alloc(0);
  let at = 0;
  return () => {
    if (at === pool.length) {
      pool = createHash("shake256", { outputLength: 4096 }).update(`${seed}`).update(pool.subarray(0, 32)).digest();
      at = 0;
    }
    at += 4;
    return pool.readUInt32LE(at - 4) / 2 ** 32;
  };
}
