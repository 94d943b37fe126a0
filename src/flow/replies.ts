// Puts a person's word into words for the model.
import type { Reply } from "../../state/decision.ts";

export function replyText({ cause, verb, about, text }: Reply): string {
  const yes = verb === "approve";
  const because = text ? ` They say: ${text}` : "";
  const note = text ? `\n\nThey say: ${text}` : "";
  switch (cause) {
    case "question":
    case "extension-prompt":
      return verb === "reject"
        ? `A person found this question needless: ${about}\nSettle it yourself from the evidence.${because}`
        : `Question: ${about}\nA person answered: ${text}`;
    case "scope":
      return yes
        ? `A person allows you to change ${about}.${because}`
        : `A person says not to change ${about}: another ticket owns it. Do without that change.${because}`;
    case "command":
      return yes
        ? `A person allows this command, which has not run yet. Run it now:\n${about}${note}`
        : `A person refused this command. Do not run it, or anything with the same effect.${because}\n${about}`;
    case "interrupted-command":
      return yes
        ? `This command was interrupted, and a person says to run it again:\n${about}${note}`
        : `This command was interrupted, and a person says not to run it again.${because}\n${about}`;
    case "changed-worktree":
      return yes
        ? `Someone changed files in your worktree while you were stopped. Look at \`git diff\` first, and keep their changes.${because}`
        : `A person says: ${text}`;
    default:
      return `A person says: ${text}`;
  }
}
