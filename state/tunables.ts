// The low-risk settings: all that `tune` and the bandit can express.
import * as z from "zod";
import { count } from "./setting-values.ts";

export const PACKET_SECTIONS = ["spec", "terms", "adrs", "facts", "blockers", "others"] as const;

/** Text added to a role's instructions. */
const prompts = z.strictObject({
  writer: z.string().max(4000).optional(),
  research: z.string().max(4000).optional(),
});
const order = z
  .array(z.enum(PACKET_SECTIONS))
  .refine((names) => new Set(names).size === names.length, "names a section twice; keep one");

export const tunablesShape = {
  prompts: prompts.prefault({}),
  packet: z
    .strictObject({
      /** Of the model's context window. */
      share: z.number().min(0.05).max(0.8).default(0.3),
      summary_chars: count.default(1200),
      order: order.default([...PACKET_SECTIONS]),
    })
    .prefault({}),
};
export type Tunables = z.output<z.ZodObject<typeof tunablesShape>>;

/** A change to the tunables. Being strict, it has no way to say anything of scope, permissions, gates or acceptance. */
export const variantSchema = z.strictObject({
  prompts: prompts.optional(),
  packet: z.strictObject({ summary_chars: count.optional(), order: order.optional() }).optional(),
});
export type Variant = z.output<typeof variantSchema>;

/** For tickets whose research is over, or never was. */
export const ticketVariantSchema = variantSchema.extend({ prompts: prompts.pick({ writer: true }).optional() });

/** The name of the settings as they stand, among variants. */
export const CURRENT = "current";

export const banditSchema = z.strictObject({
  enabled: z.boolean().default(false),
  /** By name. A person approves a variant by writing it here. */
  variants: z
    .record(z.string(), ticketVariantSchema)
    .refine((variants) => !(CURRENT in variants), `"${CURRENT}" stands for the settings as they are; use another name`)
    .default({}),
});

export function applyVariant<Settings extends Tunables>(settings: Settings, variant: Variant = {}): Settings {
  const { prompts, packet } = settings;
  return {
    ...settings,
    prompts: {
      writer: variant.prompts?.writer ?? prompts.writer,
      research: variant.prompts?.research ?? prompts.research,
    },
    packet: {
      share: packet.share,
      summary_chars: variant.packet?.summary_chars ?? packet.summary_chars,
      order: variant.packet?.order ?? packet.order,
    },
  };
}
