// The command line. Each command loads its code only when it runs, which keeps the read commands quick.
import { resolve } from "node:path";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import type { Command as RoomCommand } from "../../state/commands.ts";
import { type Common, print, show } from "./output.ts";

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number, 1 or more.");
  return Number(text);
}

function dollars(text: string): number {
  const amount = Number(text.replace(/^\$/, ""));
  if (!(amount > 0 && amount < Number.POSITIVE_INFINITY)) throw new InvalidArgumentError("Give an amount, as in 2.50.");
  return amount;
}

/** The options of a command that replays tickets, and so spends money. */
const spends = (command: Command) =>
  command
    .option("--budget-usd <amount>", "stop at this cost", dollars)
    .option("--budget-tokens <n>", "stop at this many tokens", wholeNumber)
    .option("--jobs <n>", "trials at once", wholeNumber)
    .option("--yes", "agree to the cost");

const acting = () => import("./acting.ts");

export function buildProgram(): Command {
  const program = new Command("piroom")
    .description("A control room for the Pi coding agent. With no command, it opens the room's screen.")
    .option("-C <dir>", "work in this folder")
    .option("--watch", "open the screen read-only")
    .option("-V, --version", "print the version")
    .helpCommand(false)
    .showSuggestionAfterError()
    .configureHelp({ showGlobalOptions: false })
    .exitOverride();

  const common = (): Common => ({ dir: resolve(program.opts().C ?? ".") });

  /** Adds a command. Its action gets the arguments and then the options, and may give an exit code. */
  function add<Args extends unknown[]>(
    usage: string,
    summary: string,
    action: (...args: Args) => unknown,
    parent = program,
  ) {
    return parent
      .command(usage)
      .description(summary)
      .option("--json", "print JSON")
      .action(async (...given) => {
        const code = await action(...([...given.slice(0, -2), { ...given.at(-2), ...common() }] as Args));
        if (typeof code === "number") process.exitCode = code;
      });
  }

  /** Adds a command that only sends something to the room. */
  function sends<Args extends unknown[]>(usage: string, summary: string, command: (...args: Args) => RoomCommand) {
    return add(usage, summary, async (...args: Args) => (await acting()).send(args.at(-1) as Common, command(...args)));
  }

  program.allowExcessArguments().action(async ({ watch, version }) => {
    const [unknown] = program.args;
    if (unknown) program.error(`error: unknown command '${unknown}'. \`piroom --help\` lists the commands.`);
    if (version) print((await import("../room/wire.ts")).version());
    else await (await import("./open.ts")).open({ ...common(), watch });
  });

  program.commandsGroup("Start:");
  add("demo", "a whole feature in a scratch repository, on a scripted model", async (options: never) =>
    (await import("./demo.ts")).demo(options),
  )
    .option("--headless", "with no screen, taking every decision for you")
    .addOption(new Option("--stack <stack>", "the project's stack").choices(["node", "maven"]).default("node"))
    .option("--pipeline", "with a planner, a coder, a reviewer and a tester");
  add(
    "new <feature> [request...]",
    "plan a feature from a request",
    async (feature: string, words: string[], options: Common) => (await acting()).newFeature(feature, words, options),
  ).option("--from <file>", "read the request from a file");
  add("plan <path>", "read tickets and print their graph", async (path: string, options: Common) =>
    (await import("./plan.ts")).plan(path, options),
  );
  sends(
    "import <path>",
    "make a feature of a spec and tickets, to approve",
    (path: string, o: Common & { feature?: string }) => ({
      type: "import",
      path: resolve(o.dir, path),
      feature: o.feature,
    }),
  ).option("--feature <name>", "name the feature");
  add(
    "run <path-or-feature>",
    "import, approve and run with no screen, or go on",
    async (target: string, options: Common) => (await import("./run.ts")).run(target, options),
  )
    .option("--feature <name>", "name the feature")
    .option("--jobs <n>", "tickets in work at once", wholeNumber)
    .option("--model <provider/id>", "the model to use")
    .option("--timeout <time>", "pause after this long, as in 30m")
    .option("--auto-accept", "accept work that passed every gate and is not high-risk");

  program.commandsGroup("Look:");
  add("status [feature]", "where things stand", async (feature: string | undefined, options: Common) =>
    (await import("./status.ts")).status(feature, options),
  ).option("--short", "one line, for a status bar");
  add("inbox", "the decisions that wait for you", async (options: Common) =>
    (await import("./status.ts")).inbox(options),
  );
  add("show <decision>", "all that is needed to decide one", async (decision: string, options: Common) =>
    (await import("./dossier.ts")).showDecision(decision, options),
  );
  add("packet <task>", "what a fresh session would start from", async (task: string, options: Common) =>
    (await acting()).packet(task, options),
  );
  add("diff <task>", "a task's changes", async (task: string, options: Common) =>
    (await acting()).diff(task, options),
  ).option("--checkpoint <n>", "only what this checkpoint added", wholeNumber);
  add("checkpoints <task>", "a task's checkpoints", async (task: string, options: Common) =>
    (await acting()).checkpoints(task, options),
  );
  add("report [task]", "telemetry, evidence, cost and score", async (task: string | undefined, options: Common) =>
    (await import("./report.ts")).report(options.dir, task, options),
  )
    .option("--markdown", "print Markdown")
    .option("--failures", "failures across runs, by cause");
  const trace = program.command("trace").description("export events");
  add(
    "export",
    "print a task's events",
    async (options: Common & never) => (await import("./trace.ts")).exportTrace(common().dir, options),
    trace,
  )
    .requiredOption("--task <task>", "a feature or a ticket")
    .option("--from-checkpoint <n>", "start at this checkpoint; 0 is the task's start", (text) => {
      if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number, 0 or more.");
      return Number(text);
    })
    .option("--to-end", "go on to the last event")
    .addOption(
      new Option("--format <format>", "by default timeline, or jsonl with --json").choices([
        "timeline",
        "jsonl",
        "otlp",
        "trajectory",
      ]),
    );

  program.commandsGroup("Decide:");
  type Message = { message?: string };
  sends("approve <decision>", "say yes", (decision: string) => ({ type: "decide", decision, verb: "approve" }));
  sends("reject <decision>", "say no", (decision: string, { message }: Message) => ({
    type: "decide",
    decision,
    verb: "reject",
    text: message,
  })).option("-m, --message <text>", "why, or what should change");
  sends("answer <decision> <text...>", "answer a question", (decision: string, words: string[]) => ({
    type: "decide",
    decision,
    verb: "answer",
    text: words.join(" "),
  }));
  sends("enough <feature>", "no more questions: write the spec", (feature: string) => ({ type: "enough", feature }));
  sends("scout <feature>", "have a read-only session propose ownership", (feature: string) => ({
    type: "scout",
    feature,
  }));
  sends("reload <feature>", "take in edits to the run folder's spec and tickets", (feature: string) => ({
    type: "reload",
    feature,
  }));

  program.commandsGroup("Steer:");
  sends("say <task> <text...>", "steer a session", (task: string, words: string[], { now }: { now?: boolean }) => ({
    type: "say",
    task,
    text: words.join(" "),
    now,
  })).option("--now", "interrupt the present step");
  sends("pause [task]", "pause a task, a feature or everything", (task?: string) => ({ type: "pause", task }));
  type Resume = Message & { checkpoint?: number; model?: string };
  sends(
    "resume [task]",
    "go on after a pause or a crash",
    (task: string | undefined, { checkpoint, model, message }: Resume) => ({
      type: "resume",
      task,
      checkpoint,
      model,
      note: message,
    }),
  )
    .option("--checkpoint <n>", "go back to this checkpoint", wholeNumber)
    .option("--model <provider/id>", "with another model")
    .option("-m, --message <text>", "a note for the session");
  sends("retry <task>", "try a blocked task again", (task: string, { message }: Message) => ({
    type: "retry",
    task,
    note: message,
  })).option("-m, --message <text>", "a note for the session");
  sends("drop <task>", "give a task up, keeping its work", (task: string) => ({ type: "drop", task }));
  sends("revert <task>", "take an accepted ticket back out", (task: string, { yes }: { yes?: boolean }) => ({
    type: "revert",
    task,
    confirm: yes,
  })).option("--yes", "though other tickets depend on it");
  sends("rate <task> <1-5>", "add your rating to a ticket's score", (task: string, rating: string) => ({
    type: "rate",
    task,
    rating: Number(rating),
  }));

  program.commandsGroup("Finish:");
  add(
    "land <feature>",
    "bring an accepted feature into its base branch",
    async (feature: string, options: Common & { pr?: boolean }) => {
      const [{ withRoom }, { landFeature }] = await Promise.all([acting(), import("./land.ts")]);
      const landed = await withRoom(options.dir, (link) =>
        landFeature(link, options.dir, feature, options.pr ?? false),
      );
      show(options, landed, ({ message }) => message);
    },
  ).option("--pr", "push, and open a pull request with gh");
  sends("clean", "remove what is merged and not in use", () => ({ type: "clean" }));
  add("stop", "stop the room and all it started", async (options: Common) => (await acting()).stop(options));

  program.commandsGroup("Improve:");
  const another = (value: string, earlier: string[] = []) => [...earlier, value];
  spends(
    add("replay [tasks...]", "run finished tickets again, and score them", async (tasks: string[], options: Common) =>
      (await import("./replay.ts")).replay(tasks, options),
    )
      .option("--model <provider/id>", "the model to replay with; name two or more to compare them", another)
      .option("--settings <file>", "settings to lay over the repository's"),
  );
  spends(
    add("tune [tasks...]", "search for better prompts and packets", async (tasks: string[], options: Common) =>
      (await import("./tune.ts")).tune(tasks, options),
    )
      .option("--trials <n>", "the most replays to run (default: 120)", wholeNumber)
      .option("--seed <n>", "decides which tickets are held out", (text) => (text === "0" ? 0 : wholeNumber(text)))
      .option("--adopt", "write the last search's confirmed gain to the settings; runs no search"),
  );

  program.commandsGroup("Set up:");
  add("doctor", "check the repository, Pi and the model", async (options: Common) =>
    (await import("./doctor.ts")).doctor(options),
  ).option("--model <provider/id>", "the model to check");
  program
    .command("completion")
    .description("print a shell's completion script")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(async (shell: "bash" | "zsh" | "fish") =>
      print((await import("./completion.ts")).COMPLETION_SCRIPTS[shell]),
    );
  program
    .command("complete [words...]", { hidden: true })
    .action(async (words: string[]) =>
      print((await import("./completion.ts")).candidates(program, words, common().dir).join("\n")),
    );

  for (const command of [...program.commands, ...trace.commands]) command.allowExcessArguments(false);
  return program;
}
