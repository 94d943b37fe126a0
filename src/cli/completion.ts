// Shell completion. Each shell's script hands the words so far to `piroom complete`, which reads the command table.
import type { Command } from "commander";
import { taskId } from "../../state/task.ts";
import { readRuns } from "../store/runs.ts";
import { locate } from "../workspace/locate.ts";
import { runsDir } from "../workspace/places.ts";

export const COMPLETION_SCRIPTS = {
  bash: `_piroom() { local IFS=$'\\n'; COMPREPLY=($(piroom complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)); }
complete -o default -F _piroom piroom`,
  zsh: `_piroom() { local -a found; found=(\${(f)"$(piroom complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"}); compadd -a found || _files; }
compdef _piroom piroom`,
  fish: `complete -c piroom -a '(piroom complete -- (commandline -opc)[2..] (commandline -ct | string collect -a) 2>/dev/null)'`,
};

function storedNames(dir: string, argument: string | undefined): string[] {
  if (!argument || !/task|feature|decision/.test(argument)) return [];
  return readRuns(runsDir(locate(dir).commonDir)).runs.flatMap((run) => {
    if (argument === "decision") return run.decisions.map((decision) => decision.id);
    return [run.id, ...(argument === "task" ? run.tickets.map((ticket) => taskId(run.id, ticket.id)) : [])];
  });
}

/** What may take the place of the last word. */
export function candidates(program: Command, words: string[], dir: string): string[] {
  const last = words.at(-1) ?? "";
  const named = (parent: Command, word: string) => parent.commands.find((command) => command.name() === word) ?? parent;
  const command = words.slice(0, -1).reduce(named, program);
  const help = command.createHelp();
  const option = command.options.find(({ long }) => long !== undefined && long === words.at(-2));
  const [argument] = command.registeredArguments;
  const all = last.startsWith("-")
    ? help.visibleOptions(command).flatMap(({ long }) => long ?? [])
    : option?.required
      ? (option.argChoices ?? storedNames(dir, option.name()))
      : [
          ...help.visibleCommands(command).map((sub) => sub.name()),
          ...(argument?.argChoices ?? storedNames(dir, argument?.name())),
        ];
  return all.filter((word) => word.startsWith(last));
}
