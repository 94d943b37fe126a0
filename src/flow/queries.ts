// What each query answers. None of them changes a run.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Query } from "../../state/commands.ts";
import type { RoomEvent } from "../../state/events.ts";
import { ticketNamed } from "../../state/move.ts";
import { closesPipeline, leadWriter } from "../../state/pipeline.ts";
import { Refusal } from "../../state/refusal.ts";
import { isPlanning, stageUnderWay } from "../../state/stages.ts";
import type { Answers } from "../../state/view.ts";
import { Metrics } from "../insight/metrics.ts";
import { SPEC_FILE, specText, ticketText } from "../plans/run-folder.ts";
import { readEvents } from "../store/event-reader.ts";
import { Journal } from "../store/journal.ts";
import { Transcript } from "../store/transcript-file.ts";
import type { Controller } from "./controller.ts";
import { diffOf, dossier, taskDiff } from "./dossier.ts";
import type { Feature } from "./feature.ts";
import { checkpointOf } from "./going-back.ts";
import { reviewerPacket, writerPacket } from "./packets.ts";
import { plannerPacket } from "./planning.ts";
import { recap } from "./recap.ts";
import { lastReviewPacket } from "./whole-feature.ts";

type Handlers = {
  [Type in Query["type"]]: (controller: Controller, query: Extract<Query, { type: Type }>) => Promise<Answers[Type]>;
};

export const answer = (controller: Controller, query: Query) => HANDLERS[query.type](controller, query as never);

/** The task's feature and ticket. Refuses a task that does not exist. */
function find(controller: Controller, task: string) {
  const { feature } = controller.driverOf(task);
  return { feature, ticket: ticketNamed(feature.run, task) };
}

const HANDLERS: Handlers = {
  recap,
  async transcript(controller, { task }) {
    const { feature } = find(controller, task);
    return (feature.transcripts.get(task) ?? new Transcript(feature.dir, task, String)).all();
  },
  async dossier(controller, query) {
    const { driver, decision } = controller.decision(query.decision);
    return dossier(driver.feature, decision);
  },
  async diff(controller, { task, checkpoint }) {
    const { feature, ticket } = find(controller, task);
    if (checkpoint === undefined) return taskDiff(feature, ticket);
    const { before, base, tree } = checkpointOf(feature, task, checkpoint);
    return diffOf(feature, before?.base === base ? before.tree : base, tree);
  },
  async packet(controller, { task }) {
    const { feature, ticket } = find(controller, task);
    const { stage } = feature.run;
    if (ticket) {
      const nodes = feature.services.rules.nodes(ticket);
      const reviewer = ticket.stage === "reviewing" && nodes.find((node) => closesPipeline(nodes, node));
      if (reviewer && ticket.proposal) return reviewerPacket(feature, task, reviewer, ticket.proposal.tree);
      return writerPacket(
        feature,
        task,
        nodes.find((node) => !node.review && !ticket.nodes[node.id]?.done) ?? leadWriter(nodes),
      );
    }
    if (isPlanning(stageUnderWay(feature.run))) return plannerPacket(feature);
    if (stage === "reviewing" || stage === "accepted") return lastReviewPacket(feature);
    throw new Refusal(
      `${task} is ${stage}, so its tickets have the packets. Name one, as in ${task}/${feature.run.tickets[0]?.id}.`,
    );
  },
  async checkpoints(controller, { task }) {
    return new Journal(find(controller, task).feature.dir, task).checkpoints.map(
      ({ nodes: _, stage: __, ...checkpoint }) => checkpoint,
    );
  },
  async ticket(controller, { task }) {
    const { feature, ticket } = find(controller, task);
    const text = ticket ? ticketText(feature.dir, ticket.file) : specText(feature.dir) || (feature.run.request ?? "");
    return { text, file: join(feature.dir, ticket?.file ?? SPEC_FILE) };
  },
  async telemetry(controller, query) {
    const { feature } = controller.driverOf(query.feature);
    const metrics = folded.get(feature) ?? fold(feature);
    folded.set(feature, metrics);
    return (await metrics).telemetry(feature.id);
  },
};

const folded = new WeakMap<Feature, Promise<Metrics>>();

/** Folds the log once, when first asked, and each event after that as it happens. */
async function fold(feature: Feature): Promise<Metrics> {
  const metrics = new Metrics();
  // Events before this moment come from the log, and the rest from the feature, so that none counts twice.
  const moment = Date.now() + 1;
  let meanwhile: RoomEvent[] | undefined = [];
  feature.on("event", (event) => {
    if (event.ts >= moment) meanwhile ? meanwhile.push(event) : metrics.add(event);
  });
  await sleep(2);
  for await (const events of readEvents(feature.dir))
    for (const event of events) if (event.ts < moment) metrics.add(event);
  for (const event of meanwhile) metrics.add(event);
  meanwhile = undefined;
  return metrics;
}
