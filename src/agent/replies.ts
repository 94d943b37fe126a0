// Tells a whole reply from the ways in which a request can fail.
import type { AssistantMessage } from "@mariozechner/pi-ai";
import { CROWDED } from "../models/queue.ts";
import type { Exchange } from "./wire.ts";

export type Failure =
  /** Passes by itself, and concerns every session of the provider. */
  | { kind: "limit" | "outage"; reason: string; retryAfter?: string }
  /** The stream broke off. */
  | { kind: "cut"; reason: string }
  /** Sending it again cannot help. */
  | { kind: "key" | "credit" | "rejected" | "overflow"; reason: string };

// For providers that fail within a stream, or do not use fetch, the error's words are all there is.
const KEY = /unauthori[sz]ed|authenticat|api.?key|not configured|invalid.?(token|grant)|token.{0,20}expired|\/login/i;
const CREDIT = /insufficient.?(quota|credit|balance|funds)|credit balance|payment required/i;
const LIMIT = /rate.?limit|too many requests|usage.?limit|throttl|resource.?exhausted/i;
const OUTAGE =
  /overloaded|unavailable|server.?error|internal.?error|api_error|provider.?returned.?error|upstream|network.?error|connection.?(error|refused)|fetch failed|timed? ?out|ECONN|ENOTFOUND|EAI_AGAIN/i;
const CUT =
  /terminated|stream ended|ended without|other side closed|socket hang up|premature|connection.?lost|websocket/i;

export function failureOf(reply: AssistantMessage, exchange: Exchange, overflowed: boolean): Failure | undefined {
  const reason = (reply.errorMessage ?? "").replace(/\s+/g, " ").trim().slice(0, 400);
  const { status = 0, retryAfter, failure } = exchange;
  if (overflowed && status !== 429)
    return { kind: "overflow", reason: reason || "the prompt is over the context window" };
  if (reply.stopReason !== "error") {
    return exchange.unfinished ? { kind: "cut", reason: "the reply was cut short" } : undefined;
  }
  if (failure) return { kind: /certificate/i.test(failure) ? "rejected" : "outage", reason: failure };
  // The queue now sends fewer at once, so the same request can succeed.
  if (CROWDED.test(reason)) return { kind: "cut", reason };
  if (status === 402 || CREDIT.test(reason)) return { kind: "credit", reason };
  if (status === 429) return { kind: "limit", reason, retryAfter };
  if (status === 408 || (status >= 500 && status !== 501)) return { kind: "outage", reason, retryAfter };
  if (status === 401 || status === 403 || KEY.test(reason)) return { kind: "key", reason };
  if (status >= 400) return { kind: "rejected", reason };
  if (LIMIT.test(reason)) return { kind: "limit", reason };
  if (CUT.test(reason)) return { kind: "cut", reason: `the reply was cut short (${reason})` };
  if (OUTAGE.test(reason)) return { kind: "outage", reason };
  return { kind: "rejected", reason };
}

type Content = string | readonly { type: string; text?: string; thinking?: string }[];

export function textOf(content: Content, kind: "text" | "thinking" = "text"): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === kind ? (part[kind] ?? []) : [])).join("\n");
}

export const callsOf = (reply: AssistantMessage) => reply.content.filter((part) => part.type === "toolCall");

export const isEmpty = (reply: AssistantMessage) => callsOf(reply).length === 0 && !textOf(reply.content).trim();

export const isWhole = ({ stopReason }: AssistantMessage) => stopReason !== "error" && stopReason !== "aborted";
