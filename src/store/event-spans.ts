// Turns events into OpenTelemetry spans in OTLP's JSON, one trace a task, with the GenAI attribute names.
// Prompts, tool input, tool output and diffs stay out, as those conventions ask by default.

import type { EventOf, RoomEvent, Tokens } from "../../state/events.ts";
import { isRecord } from "../../state/json-shape.ts";
import type { TaskId } from "../../state/run.ts";
import { digest } from "./digest.ts";

/** What goes before and after spans, joined by commas, to make one export request. */
export const OTLP_OPENING =
  '{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"piroom"}}]},' +
  '"scopeSpans":[{"scope":{"name":"piroom"},"spans":[';
export const OTLP_CLOSING = "]}]}]}";

const CONTENT = new Set(["diff", "text", "data", "detail"]);

// Spans are built as text: making objects and then JSON of them takes three times as long.
const text = (key: string, value: string | undefined) =>
  value === undefined ? "" : `,{"key":"${key}","value":{"stringValue":${JSON.stringify(value)}}}`;
const whole = (key: string, value: number) => `,{"key":"${key}","value":{"intValue":"${Math.round(value) || 0}"}}`;
const real = (key: string, value: number) => `,{"key":"${key}","value":{"doubleValue":${value || 0}}}`;
const operation = (name: string) => text("gen_ai.operation.name", name);
/** The conventions count cached tokens as input; Pi does not. */
const usage = (tokens: Tokens) =>
  whole("gen_ai.usage.input_tokens", tokens.input + tokens.cacheRead + tokens.cacheWrite) +
  whole("gen_ai.usage.output_tokens", tokens.output) +
  whole("gen_ai.usage.cache_read.input_tokens", tokens.cacheRead) +
  whole("gen_ai.usage.cache_creation.input_tokens", tokens.cacheWrite);

interface Span {
  id: string;
  parent?: string;
  name: string;
  from: number;
  to: number;
  attributes: string;
  /** The kind of failure, if it failed. */
  error?: string;
  /** A call to another service. */
  client?: boolean;
}

interface Trace {
  id: string;
  /** The attribute that every span of the trace has. */
  task: string;
  root?: { id: string; from: number };
  /** By node: the span of its open step, and its session. */
  steps: Map<string, string>;
  sessions: Map<string, string>;
  lastTs: number;
  spansAtLastTs: number;
}

export class EventSpans {
  private readonly traces = new Map<TaskId, Trace>();

  /** The run folder tells this feature's traces from those of one with the same name elsewhere. */
  constructor(private readonly dir: string) {}

  /** The spans that this event completes. */
  add(event: RoomEvent): string[] {
    const trace = this.traceOf(event.task_id);
    const id = nextId(trace, event.ts);
    trace.root ??= { id: nextId(trace, event.ts), from: event.ts };
    const parent = trace.root.id;
    switch (event.type) {
      case "task.start":
      case "tool.call":
        return [];
      case "task.end":
        return endRoot(event.task_id, trace, event.payload.outcome);
      case "session.start":
        trace.sessions.set(event.payload.node, event.payload.session);
        return [];
      case "step.begin":
        trace.steps.set(event.payload.node, id);
        return [];
      case "step.end":
        return stepSpans(trace, event, id, parent).map((span) => encode(trace, span));
      case "tool.result":
      case "tool.timeout":
        return [encode(trace, toolSpan(event, id, trace.steps.get(event.payload.node) ?? parent))];
      default:
        return [encode(trace, otherSpan(event, id, parent))];
    }
  }

  /** The root spans of tasks that have not ended. */
  finish(): string[] {
    return [...this.traces].flatMap(([task, trace]) => endRoot(task, trace));
  }

  private traceOf(task: TaskId): Trace {
    let trace = this.traces.get(task);
    if (!trace) {
      const id = digest(this.dir) + digest(task);
      const attribute = text("piroom.task", task).slice(1);
      trace = { id, task: attribute, steps: new Map(), sessions: new Map(), lastTs: 0, spansAtLastTs: 0 };
      this.traces.set(task, trace);
    }
    return trace;
  }
}

/** From the time and a count, so that a later export gives a span the id that the live sink gave it. */
function nextId(trace: Trace, ts: number): string {
  if (ts > trace.lastTs) {
    trace.lastTs = ts;
    trace.spansAtLastTs = 0;
  }
  const hex = (value: number, digits: number) => (value >>> 0).toString(16).padStart(digits, "0");
  return hex(trace.lastTs / 2 ** 20, 6) + hex(trace.lastTs % 2 ** 20, 5) + hex(++trace.spansAtLastTs % 2 ** 20, 5);
}

function endRoot(task: TaskId, trace: Trace, outcome?: string): string[] {
  const { root } = trace;
  if (!root) return [];
  trace.root = undefined;
  const attributes = operation("invoke_agent") + text("gen_ai.agent.name", task) + text("piroom.outcome", outcome);
  const error = outcome === "blocked" ? outcome : undefined;
  return [encode(trace, { ...root, name: `invoke_agent ${task}`, to: trace.lastTs, attributes, error })];
}

function stepSpans(trace: Trace, { ts, step, payload }: EventOf<"step.end">, id: string, parent: string): Span[] {
  const { node, model, tokens, stop } = payload;
  const stepId = trace.steps.get(node) ?? nextId(trace, ts);
  trace.steps.delete(node);
  const slash = model.indexOf("/");
  const from = ts - payload.ms;
  const asked = from + payload.queueMs;
  const ofStep =
    whole("piroom.step", step) + text("gen_ai.agent.name", node) + whole("piroom.queue_ms", payload.queueMs);
  const ofChat =
    operation("chat") +
    text("gen_ai.provider.name", model.slice(0, Math.max(0, slash))) +
    text("gen_ai.request.model", model.slice(slash + 1)) +
    text("gen_ai.conversation.id", trace.sessions.get(node)) +
    usage(tokens) +
    real("piroom.usd", payload.usd) +
    `,{"key":"gen_ai.response.finish_reasons","value":{"arrayValue":{"values":[{"stringValue":${JSON.stringify(stop)}}]}}}`;
  return [
    { id: stepId, parent, name: "step", from, to: ts, attributes: ofStep },
    {
      id,
      parent: stepId,
      name: `chat ${model.slice(slash + 1)}`,
      from: asked,
      to: asked + payload.modelMs,
      attributes: ofChat,
      error: stop === "error" ? "model" : undefined,
      client: true,
    },
  ];
}

function toolSpan(event: EventOf<"tool.result" | "tool.timeout">, id: string, parent: string): Span {
  const { ts, payload } = event;
  const attributes =
    operation("execute_tool") + text("gen_ai.tool.name", payload.tool) + text("gen_ai.tool.call.id", payload.id);
  const error = event.type === "tool.timeout" ? "timeout" : event.payload.ok ? undefined : "tool";
  return { id, parent, name: `execute_tool ${payload.tool}`, from: ts - payload.ms, to: ts, attributes, error };
}

/** Any other event: as long as its `ms`, with its simple fields. What an extension's event holds is unknown, and stays out. */
function otherSpan(event: RoomEvent, id: string, parent: string): Span {
  const fields = isRecord(event.payload) && !event.type.startsWith("custom.") ? event.payload : {};
  let attributes = whole("piroom.step", event.step);
  for (const [key, value] of Object.entries(fields)) {
    if (CONTENT.has(key) || typeof value === "object") continue;
    attributes += typeof value === "number" ? real(`piroom.${key}`, value) : text(`piroom.${key}`, String(value));
  }
  if (event.type === "compaction" && event.payload.tokens) attributes += usage(event.payload.tokens);
  const name = event.type === "gate" ? `gate ${event.payload.gate}` : event.type;
  const error = event.type === "error" ? event.payload.class : fields.ok === false ? event.type : undefined;
  return { id, parent, name, from: event.ts - (Number(fields.ms) || 0), to: event.ts, attributes, error };
}

function encode(trace: Trace, { id, parent, name, from, to, attributes, error, client }: Span): string {
  const nanos = (ms: number) => `"${Math.max(1, Math.round(ms))}000000"`;
  return (
    `{"traceId":"${trace.id}","spanId":"${id}",${parent ? `"parentSpanId":"${parent}",` : ""}` +
    `"name":${JSON.stringify(name)},"kind":${client ? 3 : 1},` +
    `"startTimeUnixNano":${nanos(from)},"endTimeUnixNano":${nanos(to)},` +
    `"attributes":[${trace.task}${attributes}${text("error.type", error)}]${error ? ',"status":{"code":2}' : ""}}`
  );
}
