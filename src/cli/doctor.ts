// `doctor`: checks git, the settings, the sandbox, the verify commands, Pi and the model.

import { messageOf } from "../../state/refusal.ts";
import { settingsSchema } from "../../state/settings.ts";
import { Agents } from "../agent/agents.ts";
import { examine } from "../models/doctor.ts";
import { Servers } from "../models/servers.ts";
import { readSettings } from "../store/settings-file.ts";
import { checkoutOf } from "../workspace/locate.ts";
import { piAgentDir } from "../workspace/places.ts";
import { Repository } from "../workspace/repository.ts";
import { sandboxKind } from "../workspace/sandbox.ts";
import { withRoom } from "./acting.ts";
import { type Common, print, printJson } from "./output.ts";

const NO_SANDBOX = "none; the agents' commands run with your rights. On Linux, install bubblewrap.";

export async function doctor(options: Common & { model?: string }): Promise<number> {
  const { env } = process;
  const agentDir = piAgentDir(env);
  const checks: { name: string; ok: boolean; message: string }[] = [];
  async function check(name: string, look: () => Promise<string>): Promise<boolean> {
    const result = await look().then(
      (message) => ({ ok: true, message }),
      (error) => ({ ok: false, message: messageOf(error) }),
    );
    checks.push({ name, ...result });
    if (!options.json) print(`${result.ok ? "ok    " : "FAILED"}  ${name}: ${result.message}`);
    return result.ok;
  }

  let settings = settingsSchema.parse({});
  let root = options.dir;
  const inRepository = await check("git", async () => {
    root = checkoutOf(options.dir, env).root;
    const { branch, commit } = await (await Repository.open(root, env)).currentBase();
    return `${root}, on ${branch} at ${commit.slice(0, 8)}`;
  });
  const sound = await check("settings", async () => {
    settings = readSettings(root, agentDir);
    return "valid";
  });
  await check("sandbox", async () => (await sandboxKind(settings)).replace("none", NO_SANDBOX));

  const servers = new Servers({ lockDir: agentDir, settings: () => settings.servers, onChange() {} });
  const agents = new Agents({ agentDir, env: () => env, settings: () => settings, servers });
  await check("pi", async () => {
    const { line, version, why } = await agents.about();
    return `${line} ${version}. ${why}`;
  });
  await check("model", async () => {
    const { endpoint } = await agents.model(options.model ?? settings.roles.writer?.model ?? settings.model);
    const { ok, message } = await examine(endpoint, servers);
    if (!ok) throw new Error(message);
    return message;
  });
  await agents.close();
  servers.close();

  if (inRepository && sound) {
    await check("verify", async () => (await withRoom(root, (link) => link.send({ type: "try-checks" }))).message);
  }
  const ok = checks.every((result) => result.ok);
  if (options.json) printJson({ ok, checks });
  return ok ? 0 : 1;
}
