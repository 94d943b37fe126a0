// The low-risk settings: all that `tune` and the bandit can express.
import { z } from "zod";
import { count } from "./setting-values.ts";

export const PACKET_SECTIONS = ["spec", "terms", "adrs", "facts", "blockers", "others"] as const;

export const tunablesShape = {
  /** Text added to a role's instructions. */
  prompts: z.strictObject({ writer: z.string().optional(), research: z.string().optional() }).prefault({}),
  packet: z
    .strictObject({
      /** Of the model's context window. */
      share: z.number().min(0.05).max(0.8).default(0.3),
      summary_chars: count.default(1200),
      order: z.array(z.enum(PACKET_SECTIONS)).default([...PACKET_SECTIONS]),
    })
    .prefault({}),
};

export const banditSchema = z.strictObject({ enabled: z.boolean().default(false) });
