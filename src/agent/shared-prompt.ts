// Takes the session's own folder out of Pi's system prompt, so that all sessions of a role begin with the same text.
// A server renders the tools and the packet after that prompt, and reuses its cache only up to the first difference.
import type { Context } from "@mariozechner/pi-ai";

const HERE = "the root of a git worktree made for this task. Give every path relative to it.";

/** The installed line keeps its prompt among the messages, in named sections. */
interface Sectioned {
  sections?: Record<string, string | null>;
}

export function withSharedPrompt(context: Context, cwd: string): Context {
  const messages = context.messages.map((message) => {
    const { sections } = message as Sectioned;
    return sections?.cwd ? { ...message, sections: { ...sections, cwd: `<cwd>\n${HERE}\n</cwd>` } } : message;
  });
  const systemPrompt = context.systemPrompt
    ?.replace(`Current working directory: ${cwd}`, `Current working directory: ${HERE}`)
    .replace(`<cwd>\n${cwd}\n</cwd>`, `<cwd>\n${HERE}\n</cwd>`);
  return { ...context, messages, ...(systemPrompt !== undefined && { systemPrompt }) };
}
