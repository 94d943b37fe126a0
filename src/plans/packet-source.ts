// What every packet is made from.
import type { Run } from "../../state/run.ts";
import type { SkillSource } from "./skills.ts";

export interface PacketSource extends SkillSource {
  /** The run folder. */
  dir: string;
  /** Where CONTEXT.md and the ADRs are read; by default, the checkout. */
  worktree?: string;
  checkout: string;
  run: Run;
  contextWindow: number;
  verify: string[];
}
