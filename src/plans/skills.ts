// Chooses the skills that give a stage its method: the one in the settings, else Matt Pocock's, else piroom's own.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { Refusal } from "../../state/refusal.ts";
import type { Settings, SkillRole } from "../../state/settings.ts";
import { digest } from "../store/digest.ts";
import { readText } from "../store/text-file.ts";
import { packageRoot } from "../workspace/places.ts";
import { splitFrontMatter } from "./front-matter.ts";
import { LIMITS } from "./limits.ts";
import { sectionsOf } from "./markdown.ts";

export interface SkillSource {
  settings: Settings;
  stacks: string[];
  userSkills: { name: string; file: string }[];
}

export interface Skill {
  name: string;
  file: string;
  text: string;
  version: string;
  own: boolean;
}

const OWN_PREFIX = "piroom-";

/** `leads` take the place of piroom's skill; `called` are those that a lead hands its work to. */
const POCOCK: Partial<Record<SkillRole, { leads: string[]; called?: string[] }>> = {
  grilling: { leads: ["grill-with-docs"], called: ["grilling", "domain-modeling"] },
  spec: { leads: ["to-spec"] },
  tickets: { leads: ["to-tickets"] },
  implement: { leads: ["implement", "tdd"] },
  review: { leads: ["code-review"] },
};

function load(source: SkillSource, name: string, namedBy: string): Skill {
  const ownFile = join(packageRoot(), "skills", name, "SKILL.md");
  const own = /^piroom-[a-z]+$/.test(name) && existsSync(ownFile);
  const file = own ? ownFile : source.userSkills.find((skill) => skill.name === name)?.file;
  if (file === undefined || !existsSync(file)) {
    const known =
      source.userSkills
        .map((skill) => skill.name)
        .slice(0, 20)
        .join(", ") || "none";
    throw new Refusal(
      `${namedBy} names the skill "${name}", but Pi has no such skill (it has: ${known}). Install it, or change the setting.`,
    );
  }
  const whole = readText(file, LIMITS.ticketBytes);
  return { name, file, own, text: splitFrontMatter(whole).markdown.trim(), version: digest(whole) };
}

/**
 * The skills of a stage, then those of a pipeline's node. Whichever skill gives the method, the controller still
 * needs what piroom's own says under "Format", and a Maven project what it says under "Maven".
 */
export function skillsFor(
  source: SkillSource,
  role: SkillRole | undefined,
  node?: { id: string; skills: string[] },
): Skill[] {
  const skills = role ? stageSkills(source, role) : [];
  const added = (node?.skills ?? []).filter((name) => !skills.some((skill) => skill.name === name));
  return [...skills, ...added.map((name) => load(source, name, `The pipeline's node "${node?.id}"`))];
}

function stageSkills(source: SkillSource, role: SkillRole): Skill[] {
  const installed = (names: string[] = []) =>
    names.filter((name) => source.userSkills.some((skill) => skill.name === name));
  const chosen = source.settings.skills[role];
  const leads = chosen ? [chosen] : installed(POCOCK[role]?.leads);
  const calls = leads.some((name) => POCOCK[role]?.leads.includes(name));
  const others = [...leads, ...(calls ? installed(POCOCK[role]?.called) : [])].filter(
    (name) => name !== OWN_PREFIX + role,
  );
  const own = load(source, OWN_PREFIX + role, "piroom");
  const kept = sectionsOf(own.text).filter(({ title }) =>
    title === "Maven" ? source.stacks.includes("maven") : title === "Format" || others.length === 0,
  );
  const rest = kept.length > 0 ? [{ ...own, text: kept.map((section) => section.text).join("\n\n") }] : [];
  return [...others.map((name) => load(source, name, `The setting skills.${role}`)), ...rest];
}

/** What a skill that was written for a lone session must not make this one do. */
export function overrides(skills: Skill[]): string | undefined {
  const borrowed = skills.filter((skill) => !skill.own);
  if (borrowed.length === 0) return undefined;
  return [
    `Take the method from ${borrowed.map((skill) => `${skill.name} (its files are in ${dirname(skill.file)})`).join(" and ")}, but where a skill and the rest of this packet differ, the packet holds:`,
    "- There is no issue tracker and nothing to set up, publish, label or commit. The packet gives the spec, the tickets, any diff, and every path to write to.",
    `- There are no sub-agents and no skill tool. Do such work yourself, in turn. Skip a skill that is named but not given here.`,
    "- Do not stop to have seams or a breakdown confirmed. The seams of an approved spec are the agreed ones, and the controller gets approvals and reviews for you.",
    "- The glossary is CONTEXT.md. Ask the person only with `ask_user`, if you have it, one question at a time.",
  ].join("\n");
}

export const addedPrompt = ({ prompts }: Settings, role: SkillRole | undefined) =>
  role === "implement" ? prompts.writer : role === "research" ? prompts.research : undefined;

/** The version of each skill and added prompt that a role's packet is made with. */
export function skillsUsed(
  source: SkillSource,
  role: SkillRole | undefined,
  node?: { id: string; skills: string[] },
): Record<string, string> {
  const prompt = addedPrompt(source.settings, role);
  const versions = skillsFor(source, role, node).map((skill) => [skill.name, skill.version]);
  return Object.fromEntries(prompt ? [...versions, ["prompt", digest(prompt)]] : versions);
}
