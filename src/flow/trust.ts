// Whether a repository's own Pi extensions may load. The answer is kept outside the repository.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { raise, withdraw } from "../../state/move.ts";
import { appendRecords, readRecords } from "../store/json-lines.ts";
import { dataDir } from "../workspace/places.ts";
import type { Feature } from "./feature.ts";
import type { Services } from "./services.ts";

interface TrustRecord {
  root: string;
  extensions: string[];
  trusted: boolean;
}

const trustFile = (services: Services) => join(dataDir(services.env), "trust.jsonl");

/** Undefined until a person has said, and again when the repository gains an extension. */
export function isTrusted(services: Services): boolean | undefined {
  const { root } = services.repo;
  const extensions = services.agents.projectExtensions(root);
  if (extensions.length === 0) return false;
  const said = readRecords<TrustRecord>(trustFile(services)).findLast((record) => record.root === root);
  return extensions.every((extension) => said?.extensions.includes(extension)) ? said?.trusted : undefined;
}

export function rememberTrust(services: Services, shown: string, trusted: boolean): void {
  const record: TrustRecord = { root: services.repo.root, extensions: shown.split("\n"), trusted };
  mkdirSync(dataDir(services.env), { recursive: true, mode: 0o700 });
  appendRecords(trustFile(services), [record], { flush: true });
}

export async function askAboutTrust(feature: Feature): Promise<void> {
  const { services } = feature;
  const asked = feature.run.decisions.some((decision) => decision.cause === "trust");
  const undecided = feature.run.stage !== "accepted" && isTrusted(services) === undefined;
  if (asked === undecided) return;
  await feature.update((move) => {
    if (!undecided) return withdraw(move, (decision) => decision.cause === "trust");
    const list = services.agents.projectExtensions(services.repo.root).join("\n");
    raise(move, {
      cause: "trust",
      task: feature.id,
      title: "Load this repository's own Pi extensions?",
      body: `They are code, and would run with your rights, outside the sandbox:\n${list}`,
      approve: "trust them",
      reject: "work without them",
      subject: list,
    });
  });
}
