// The `piroom` command: runs the program, and turns what it throws into a message and an exit code.
import { CommanderError } from "commander";
import { CheckFailed, messageOf, Refusal } from "../../state/refusal.ts";
import { printError } from "./output.ts";
import { buildProgram } from "./program.ts";

// A reader that has gone, as `head` does, wants no more.
process.stdout.on("error", () => process.exit());

function fail(error: unknown): void {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    printError(`piroom: ${messageOf(error)}`);
    process.exitCode = error instanceof Refusal && !(error instanceof CheckFailed) ? 2 : 1;
  }
}

// With nothing left to wait for, Node would exit as if all had gone well.
const stranded = () => fail(new Error("The command ended before its work did."));
process.once("beforeExit", stranded);

buildProgram()
  .parseAsync()
  .catch(fail)
  .finally(() => process.off("beforeExit", stranded));
