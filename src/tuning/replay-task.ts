// A task that runs with nobody to ask.
import type { Reply } from "../../state/decision.ts";
import type { Question } from "../../state/move.ts";
import { CheckFailed, messageOf } from "../../state/refusal.ts";
import type { TaskId } from "../../state/run.ts";
import { mayGoOn } from "../../state/schedule.ts";
import { Fault } from "../flow/conversation.ts";
import type { Feature } from "../flow/feature.ts";
import { Task } from "../flow/task.ts";

export class UnattendedTask extends Task {
  questions = 0;

  constructor(feature: Feature, id: TaskId) {
    super(feature, id, new Map());
  }

  /** Whatever it would ask a person is refused on the spot. */
  override async ask({ cause, subject, title }: Omit<Question, "task">): Promise<Reply> {
    if (cause === "question") this.questions++;
    return { id: "", cause, verb: "reject", about: subject ?? title, text: "" };
  }

  /**
   * Does `work` until it ends, needs a person, or `signal` aborts, and then closes. Gives the model's own fault, if one
   * ended it. Throws when the fault is not the attempt's, as when the model is out of reach.
   */
  async perform(signal: AbortSignal, work: () => Promise<void>): Promise<string | undefined> {
    const { feature } = this;
    const stop = () => this.stop();
    let answered = false;
    feature.on("event", ({ type, payload }) => {
      if (type === "step.end") answered = payload.stop !== "error";
    });
    feature.on("moved", () => mayGoOn(feature.run, this.id, this.work) || stop());
    signal.addEventListener("abort", stop);
    try {
      if (!signal.aborted) await work();
    } catch (error) {
      if (this.signal.aborted) return undefined;
      const message = this.services.mask.text(messageOf(error));
      if (error instanceof Fault && error.faultClass === "model" && answered) return message;
      throw new CheckFailed(`${this.id} could not be replayed: ${message}`);
    } finally {
      signal.removeEventListener("abort", stop);
      await this.close();
    }
    return undefined;
  }
}
