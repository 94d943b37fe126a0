#!/usr/bin/env node
// The `piroom` command: runs the program, and turns what it throws into a message and an exit code.
import { CommanderError } from "commander";
import { CheckFailed, messageOf, Refusal } from "../../state/refusal.ts";
import { printError } from "./output.ts";
import { buildProgram } from "./program.ts";

// A reader that has gone, as `head` does, wants no more.
process.stdout.on("error", () => process.exit());

try {
  await buildProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    printError(`piroom: ${messageOf(error)}`);
    process.exitCode = error instanceof Refusal && !(error instanceof CheckFailed) ? 2 : 1;
  }
}
