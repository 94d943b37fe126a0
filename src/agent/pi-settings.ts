// Reads the user's Pi settings without Pi's lock, which yields empty settings when it is held. Never writes them.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SettingsManager } from "@mariozechner/pi-coding-agent";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { readText } from "../store/text-file.ts";
import type { Sdk } from "./pi.ts";

export type PiSettings = ReturnType<SettingsManager["getGlobalSettings"]> & { httpProxy?: string };

const LIMIT_BYTES = 1024 * 1024;

/** The first of these files that exists. */
export function readFirst(...paths: string[]): string | undefined {
  const path = paths.find((path) => existsSync(path));
  return path && readText(path, LIMIT_BYTES);
}

/** `dir` is Pi's agent folder, or a checkout's `.pi`. */
export function readPiSettings(dir: string): PiSettings {
  const path = join(dir, "settings.json");
  const text = readFirst(path)?.trim() || "{}";
  try {
    return { ...JSON.parse(text) };
  } catch (error) {
    throw new Refusal(`${path}: is not valid JSON (${messageOf(error)}). Mend it: Pi cannot read it either.`);
  }
}

/** Pi's settings in memory, so that nothing a session or an extension sets reaches the user's files. */
export function settingsInMemory(sdk: Sdk, global: object, project: object = {}): SettingsManager {
  const texts = { global: JSON.stringify(global), project: JSON.stringify(project) };
  return sdk.SettingsManager.fromStorage({
    withLock(scope, change) {
      texts[scope] = change(texts[scope]) ?? texts[scope];
    },
  });
}

/** The user's settings for one session. Retries and compaction are piroom's, since each must take a model slot. */
export function sessionSettings(sdk: Sdk, user: PiSettings): SettingsManager {
  const settings = settingsInMemory(sdk, {
    ...user,
    packages: [],
    extensions: [],
    skills: [],
    steeringMode: "all",
    cacheWarming: "off",
    compaction: { enabled: false },
    retry: { enabled: false, provider: { maxRetries: 0 } },
  });
  // To the installed line, "the project" is the session's folder, which an agent can write to.
  (settings as { setProjectTrusted?(trusted: boolean): void }).setProjectTrusted?.(false);
  return settings;
}

/** What a repository would have Pi run: files in `.pi/extensions`, and what `.pi/settings.json` names. */
export function projectExtensions(checkout: string): string[] {
  const dir = join(checkout, ".pi/extensions");
  const names = statSync(dir, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(dir).sort() : [];
  const files = names.filter((name) => !/^\.|\.md$/.test(name)).map((name) => `.pi/extensions/${name}`);
  const { extensions, packages } = readPiSettings(join(checkout, ".pi"));
  const named = [extensions ?? [], packages ?? []].flat();
  return [...files, ...named.map((entry) => (typeof entry === "string" ? entry : String(entry?.source)))];
}

/** Changes when any of these files or folders does. */
export function stampOf(paths: string[]): string {
  const stats = paths.map((path) => statSync(path, { throwIfNoEntry: false }));
  return stats.map((stat) => stat && `${stat.mtimeMs}:${stat.size}`).join();
}
