// The one error that is the user's to mend: its message says what happened, why, and what to do.

/** Bad usage or input. The CLI prints the message alone and exits 2; the screen shows it as a notice. */
export class Refusal extends Error {
  override readonly name = "Refusal";
}

/** A refusal because a check failed, for which the CLI exits 1. */
export class CheckFailed extends Refusal {}

/** A refusal because a model is unknown, has no key or fails its probe. */
export class ModelUnusable extends Refusal {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A system error's code, such as `ENOENT`. */
export const codeOf = (error: unknown) => (error as { code?: string } | undefined)?.code;
