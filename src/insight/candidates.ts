// The variants that a search tries against the settings as they stand.
import { applyVariant, type Tunables, type Variant } from "../../state/tunables.ts";

export interface Candidate {
  name: string;
  variant: Variant;
}

/** A variant that names a research prompt is tried on fresh research. */
export const researches = (variant: Variant) => variant.prompts?.research !== undefined;

/** The current settings, as a rival to `variant`: if that gets fresh research, so must they. */
export const rivalOf = (variant: Variant, current: Tunables): Variant =>
  researches(variant) ? { prompts: { research: current.prompts.research ?? "" } } : {};

const WRITER_PROMPTS = {
  checklist: "Before you finish, go through the ticket's criteria one by one, and name the test that shows each.",
  neighbours: "Before you write anything, read the nearest existing code and its tests, and follow their conventions.",
};

const RESEARCH_PROMPTS = {
  "research-seams":
    "Record the names and signatures that new code must call or keep, and how the nearest tests call them.",
  "research-pitfalls": "Record the edge cases and conventions that the existing code keeps and a newcomer would miss.",
};

/** The grid, and then the proposed variants; none that changes nothing, and none twice. */
export function candidates(current: Tunables, { proposed = [] as Variant[], researched = false } = {}): Candidate[] {
  const { summary_chars, order } = current.packet;
  const added = (text: string | undefined, advice: string) =>
    text?.includes(advice) ? text : [text, advice].filter(Boolean).join("\n");
  const prompts = Object.entries(WRITER_PROMPTS).map(
    ([name, advice]): Candidate => ({ name, variant: { prompts: { writer: added(current.prompts.writer, advice) } } }),
  );
  const packets: Candidate[] = [
    { name: "short-summary", variant: { packet: { summary_chars: Math.ceil(summary_chars / 2) } } },
    { name: "long-summary", variant: { packet: { summary_chars: summary_chars * 2 } } },
    { name: "reversed-order", variant: { packet: { order: order.toReversed() } } },
  ];
  const both = prompts.flatMap((prompt) =>
    packets.map((packet) => ({
      name: `${prompt.name}+${packet.name}`,
      variant: { ...prompt.variant, ...packet.variant },
    })),
  );
  const research = Object.entries(RESEARCH_PROMPTS).map(
    ([name, advice]): Candidate => ({
      name,
      variant: { prompts: { research: added(current.prompts.research, advice) } },
    }),
  );
  const all = [
    ...prompts,
    ...packets,
    ...both,
    ...(researched ? research : []),
    ...proposed.map((variant, index) => ({ name: `proposed-${index + 1}`, variant })),
  ];
  const effect = (variant: Variant) => JSON.stringify(applyVariant(current, variant));
  const seen = new Set([effect({})]);
  return all.filter(({ variant }) => !seen.has(effect(variant)) && seen.add(effect(variant)));
}
