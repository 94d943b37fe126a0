// Finds the user's extensions and skills. A project's come from its checkout, never from a worktree.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ResolvedResource, Skill } from "@mariozechner/pi-coding-agent";
import type { Sdk } from "./pi.ts";
import { packageOf } from "./pi-install.ts";
import { projectExtensions, readPiSettings, settingsInMemory, stampOf } from "./pi-settings.ts";

export interface Project {
  checkout: string;
  /** Whether its own extensions and packages may load. */
  trusted: boolean;
}

export interface Found {
  extensions: string[];
  skills: Skill[];
  /** Packages that the settings name and that are not installed. */
  missing: string[];
}

/** Finding them can take Pi an `npm root -g` and a walk of every skill, so sessions share the result. */
export class Resources {
  readonly #found = new Map<string, { stamp: string; found: Promise<Found> }>();

  constructor(
    private readonly sdk: Sdk,
    private readonly agentDir: string,
  ) {}

  of({ checkout, trusted }: Project): Promise<Found> {
    const roots = [this.agentDir, join(checkout, ".pi"), join(checkout, ".agents"), join(homedir(), ".agents")];
    const stamp = stampOf(
      roots.flatMap((root) => ["settings.json", "extensions", "skills"].map((at) => join(root, at))),
    );
    const key = `${trusted} ${checkout}`;
    const known = this.#found.get(key);
    if (known?.stamp === stamp) return known.found;
    // Trust is given to what was shown: where there was nothing to show, nothing of the project's may load.
    const found = this.#find({ checkout, trusted: trusted && projectExtensions(checkout).length > 0 });
    this.#found.set(key, { stamp, found });
    found.then(
      ({ missing }) => missing.length > 0 && this.#found.delete(key),
      () => this.#found.delete(key),
    );
    return found;
  }

  async #find({ checkout, trusted }: Project): Promise<Found> {
    const { sdk, agentDir } = this;
    const { skills, extensions, packages } = readPiSettings(join(checkout, ".pi"));
    const project = trusted ? { skills, extensions, packages } : { skills };
    const settingsManager = settingsInMemory(sdk, readPiSettings(agentDir), project);
    const missing: string[] = [];
    const resolved = await new sdk.DefaultPackageManager({ cwd: checkout, agentDir, settingsManager }).resolve(
      async (source) => {
        missing.push(source);
        return "skip";
      },
    );
    const allowed = resolved.extensions.filter(({ metadata }) => trusted || metadata.scope !== "project");
    const skillPaths = usable(resolved.skills);
    return {
      extensions: usable(allowed),
      skills: sdk.loadSkills({ cwd: checkout, agentDir, skillPaths, includeDefaults: false }).skills,
      missing,
    };
  }
}

function usable(resources: ResolvedResource[]): string[] {
  // piroom's own package brings plain Pi the lock and the ledger. The room has them already, and must not lock twice.
  const isPiroom = ({ path, metadata }: ResolvedResource) =>
    metadata.source !== "auto" && packageOf(realpathSync(path))?.name === "piroom";
  return resources.filter((resource) => resource.enabled && !isPiroom(resource)).map(({ path }) => path);
}
