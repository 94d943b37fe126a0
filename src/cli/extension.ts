// piroom's extension for plain Pi. Pi loads this at every start, so all else is loaded on first use.
import { messageOf } from "../../state/refusal.ts";
import type { CommandContext, PiContext, PlainPi, PlainSession } from "../agent/plain-pi.ts";

type Handler = (args: string, context: CommandContext) => Promise<void>;

export default function piroom(pi: PlainPi): void {
  let opened: Promise<PlainSession> | undefined;
  const session = (context: PiContext) => {
    opened ??= import("../agent/plain-pi.ts").then(({ PlainSession }) => new PlainSession(pi, context));
    return opened;
  };
  const flow = () => import("./extension-flow.ts");

  // Every request for a reply or a summary is preceded by one of these.
  const queueRequests = async (_event: unknown, context: PiContext) => (await session(context)).queueRequests(context);
  pi.on("context", queueRequests);
  pi.on("session_before_compact", queueRequests);
  pi.on("session_before_tree", queueRequests);
  pi.on("before_agent_start", async (event, context) => (await session(context)).begin(event.systemPrompt, context));
  pi.on("tool_call", async (event) => (await opened)?.beforeTool(event));
  pi.on("tool_result", async (event) => (await opened)?.afterTool(event));
  pi.on("agent_end", async (event, context) => (await opened)?.end(event.messages, context));
  pi.on("session_shutdown", async () => (await opened)?.close());

  const command = (name: string, description: string, run: Handler) =>
    pi.registerCommand(name, {
      description,
      async handler(args, context) {
        try {
          await run(args.trim(), context);
        } catch (error) {
          (await import("../agent/plain-pi-notice.ts")).tell(context, messageOf(error), "error");
        }
      },
    });

  command("local-doctor", "Check that the selected model is served and can call tools", async (_args, context) =>
    (await session(context)).doctor(context),
  );
  command("local-report", "Requests, queue, tokens, changes and checks of this session", async (_args, context) =>
    (await import("./extension-report.ts")).localReport(pi, await session(context), context),
  );
  command("flow-start", "<feature> [request]: start a feature, to be planned here", async (args, context) =>
    (await flow()).flowStart(pi, args, context),
  );
  command("flow-status", "[feature]: where features stand, and what waits for you", async (args, context) =>
    (await flow()).flowStatus(args, context),
  );
  command("flow-record", "<feature> <next-stage> <artifact>: hand in a stage's work", async (args, context) =>
    (await flow()).flowRecord(pi, args, context),
  );
  command("flow-next", "[feature]: give the model the packet of the present stage", async (args, context) =>
    (await flow()).flowNext(pi, args, context),
  );
}
