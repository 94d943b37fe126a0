// Durations, token counts, money and shares, as the screen and the commands print them.
import type { Tokens } from "./events.ts";

/** `340ms`, `8.1s`, `42s`, `4m 05s`, `2h 07m`, `3d 4h`. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${twoDigits(seconds % 60)}s`;
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours}h ${twoDigits(minutes % 60)}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

const twoDigits = (value: number) => String(value).padStart(2, "0");

/** `950`, `1.2k`, `212k`, `3.4M`. */
export function formatTokens(count: number): string {
  if (count < 999.5) return String(Math.round(count));
  const [size, unit] = count < 999_500 ? [1e3, "k"] : count < 999_500_000 ? [1e6, "M"] : [1e9, "G"];
  const scaled = count / size;
  return `${scaled.toFixed(scaled < 9.95 ? 1 : 0)}${unit}`;
}

/** `$0.00` only for nothing: a part of a cent shows as `$0.0042`. */
export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.00005) return "<$0.0001";
  return `$${usd.toFixed(usd > 0 && usd < 0.00995 ? 4 : 2)}`;
}

/** A share from 0 to 1: `41%`, and `<1%` for what would round to none. */
export function formatShare(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

/** `1 step`, `2 steps`, `2 retries`. */
export function formatCount(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

export function totalTokens(tokens: Tokens): number {
  return tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite;
}

export const TOKEN_KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;

export function addTokens(total: Tokens, more: Tokens): void {
  for (const kind of TOKEN_KINDS) total[kind] += more[kind];
}

/** A timer overflows past this, and would fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
