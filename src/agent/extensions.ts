// Loads one session's extensions, skills and instructions, and keeps the extensions within that session.
import { basename, dirname, join } from "node:path";
import type { Extension, RegisteredTool, ResourceLoader, SettingsManager } from "@mariozechner/pi-coding-agent";
import { messageOf, Refusal } from "../../state/refusal.ts";
import { insideExtension, outsideExtension } from "./extension-scope.ts";
import type { Pi } from "./pi.ts";
import { readFirst } from "./pi-settings.ts";
import type { Reporter } from "./reporter.ts";
import type { Found } from "./resources.ts";
import type { SessionSpec } from "./session.ts";
import type { ToolCalls } from "./tool-calls.ts";

const EVENT_CHANNEL = "piroom:event";

export interface Loading {
  pi: Pi;
  agentDir: string;
  spec: SessionSpec;
  found: Found;
  settingsManager: SettingsManager;
  /** Added to the system prompt. */
  instructions: string[];
  reporter: Reporter;
  calls: ToolCalls;
  onError(extension: string, error: unknown): void;
}

export async function loadResources(loading: Loading): Promise<ResourceLoader> {
  const { pi, agentDir, spec, found, reporter } = loading;
  const userFile = (name: string) => readFirst(join(spec.checkout, ".pi", name), join(agentDir, name));
  const eventBus = pi.sdk.createEventBus();
  eventBus.on(EVENT_CHANNEL, (data) => outsideExtension(() => emitCustom(reporter, data)));
  const extensionFactories = spec.access === "write" ? pi.mcpExtensions(agentDir) : [];
  // Pi would look for all of these in the session's folder, which an agent can write to.
  const loader = new pi.sdk.DefaultResourceLoader({
    cwd: spec.cwd,
    agentDir,
    settingsManager: loading.settingsManager,
    eventBus,
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
    additionalExtensionPaths: found.extensions,
    extensionFactories,
    skillsOverride: (added) => ({ ...added, skills: [...found.skills, ...added.skills] }),
    agentsFilesOverride: () => ({ agentsFiles: contextFiles(pi, agentDir, spec.checkout) }),
    systemPromptOverride: () => userFile("SYSTEM.md"),
    appendSystemPromptOverride: () => [userFile("APPEND_SYSTEM.md") ?? "", ...loading.instructions].filter(Boolean),
  });
  const any = found.extensions.join(", ");
  await (any
    ? insideExtension(
        (error) => loading.onError(any, error),
        () => loader.reload(),
      )
    : loader.reload());

  const { extensions, errors } = loader.getExtensions();
  // Going on without it could mean going on without the user's own guard.
  for (const { path, error } of errors) {
    throw new Refusal(`The Pi extension ${path} does not load in Pi ${pi.version}: ${error}. Mend or remove it.`);
  }
  for (const extension of extensions) contain(extension, loading);
  return loader;
}

/** AGENTS.md goes by its bare name: the checkout's path would draw the model out of its worktree. */
function contextFiles(pi: Pi, agentDir: string, checkout: string) {
  return pi.sdk
    .loadProjectContextFiles({ cwd: checkout, agentDir })
    .map(({ path, content }) => ({ path: dirname(path) === checkout ? basename(path) : path, content }));
}

function emitCustom(reporter: Reporter, data: unknown): void {
  try {
    const { type, payload = {} } = JSON.parse(JSON.stringify(data));
    if (typeof type !== "string" || !/^[\w.-]{1,80}$/.test(type))
      throw new Error("it needs a `type` such as lint.done");
    if (type.startsWith("debug.")) reporter.emit({ type: "debug", payload: { name: type.slice(6), data: payload } });
    else reporter.emit({ type: `custom.${type.replace(/^custom\./, "")}`, payload });
  } catch (error) {
    reporter.warn(`An extension's event on ${EVENT_CHANNEL} was left out: ${messageOf(error)}`);
  }
}

function contain(extension: Extension, { spec, calls, onError }: Loading): void {
  const scoped =
    <Args extends unknown[], Result>(code: (...args: Args) => Result) =>
    (...args: Args) =>
      insideExtension(
        (error) => onError(extension.path, error),
        () => code(...args),
      );
  for (const handlers of extension.handlers.values()) handlers.splice(0, handlers.length, ...handlers.map(scoped));

  // An extension can register a tool at any time, so the map itself must catch each one.
  const registered = [...extension.tools];
  const tools = new Map<string, RegisteredTool>();
  const store = tools.set.bind(tools);
  tools.set = (name, { definition, ...rest }) => {
    if (spec.access === "read") return tools;
    const execute = scoped(definition.execute.bind(definition));
    return store(name, { ...rest, definition: calls.supervised({ ...definition, execute }, "timed") });
  };
  extension.tools = tools;
  for (const [name, tool] of registered) tools.set(name, tool);
}
