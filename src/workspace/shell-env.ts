// The environment of an agent's commands and of checks: the user's, without their credentials, and never prompting.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { withoutGitRedirects } from "./git.ts";
import { type Env, piAgentDir } from "./places.ts";
import type { Ports } from "./ports.ts";
import { readIfThere } from "./small-files.ts";

const SECRET =
  /(^|_)((API|ACCESS)?KEYS?|(AUTH)?TOKEN|SECRETS?|\w*PASS(WORD|WD|PHRASE)|PASS|PAT|CREDENTIALS?|AUTH)(_|$)/i;

/** Ways to a credential, or to the user's terminal, whose names do not say so. */
const ACCESS =
  /^(AWS_(PROFILE|CONTAINER_\w+)|(SSH|GPG)_AGENT_\w+|\w+_ASKPASS|GPG_TTY|TMUX(_PANE)?|STY|\w+_CUSTOM_HEADERS|OTEL_\w+_HEADERS)$/;

/** These describe how piroom itself was started, and would mislead the project's tools. */
const INHERITED =
  /^(npm_(package_|lifecycle_|command$|config_local_prefix$)|(INIT_CWD|NODE_TEST_CONTEXT|BASH_ENV|SHELLOPTS|OLDPWD|PWD)$)/;

export function looksSecret(name: string): boolean {
  // Git refuses to start when one of its numbered settings is missing.
  return SECRET.test(name) && !name.startsWith("GIT_CONFIG_KEY_");
}

/** A provider of the user's own may keep its key in a variable of any name. */
function providerVariables(env: Env): string[] {
  const models = readIfThere(join(piAgentDir(env), "models.json")) ?? "";
  const mentions = models.matchAll(/"[\w-]*(?:key|token|authorization)"\s*:\s*"(?:Bearer )?\$?\{?(\w+)\}?"/gi);
  return [...mentions].map(([, name = ""]) => name);
}

export function shellEnv(env: Env, passed: string[], ports: Ports): Env {
  const keys = providerVariables(env);
  const isWithheld = (name: string) =>
    looksSecret(name) || ACCESS.test(name) || INHERITED.test(name) || keys.includes(name);
  const kept = Object.entries(withoutGitRedirects(env)).filter(([name]) => passed.includes(name) || !isWithheld(name));
  return {
    ...Object.fromEntries(kept),
    PIROOM_AGENT: "1",
    PORT: String(ports.first),
    PIROOM_PORT_START: String(ports.first),
    PIROOM_PORT_END: String(ports.last),
    GIT_OPTIONAL_LOCKS: "0",
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
    SSH_ASKPASS_REQUIRE: "never",
    COREPACK_ENABLE_DOWNLOAD_PROMPT: "0",
    GIT_EDITOR: "true",
    EDITOR: "true",
    VISUAL: "true",
    GIT_PAGER: "cat",
    PAGER: "cat",
    // A daemon would serve other worktrees from inside this one's sandbox, and be ended with it.
    GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} -Dorg.gradle.daemon=false`.trim(),
  };
}

/** Git LFS writes to its store even for `git diff`. In a sandbox the real one is read-only, so it gets one in `dir`. */
export function lfsEnv(env: Env, commonDir: string, dir: string): Env {
  if (!existsSync(join(commonDir, "lfs"))) return {};
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  return {
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: "lfs.storage",
    [`GIT_CONFIG_VALUE_${count}`]: join(dir, "lfs"),
  };
}
