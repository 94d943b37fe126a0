// Which model each role of a task works with.

import { ticketNamed } from "../../state/move.ts";
import type { PipelineNode } from "../../state/pipeline.ts";
import type { TaskId } from "../../state/run.ts";
import type { Feature } from "./feature.ts";
import type { Services } from "./services.ts";
import { isTrusted } from "./trust.ts";

export const PLANNING_ROLE = { id: "planner", review: false };

export const FEATURE_REVIEWER = { id: "reviewer", review: true };

export const SCOUT = { id: "scout", review: false };

export type RoleName = Pick<PipelineNode, "id" | "review" | "model" | "thinking">;

/** The most particular choice wins. A choice for a task or a ticket is about its writers, and leaves the reviewer's alone. */
export function modelFor(feature: Feature, task: TaskId, node: RoleName): Pick<PipelineNode, "model" | "thinking"> {
  const { run } = feature;
  const { settings } = feature.services;
  const ticket = ticketNamed(run, task);
  const kind = node.review ? "reviewer" : ticket ? "writer" : "planner";
  const role = { ...settings.roles[kind], ...settings.roles[node.id] };
  const chosen = (ticket ?? run).modelChoice ?? ticket?.model;
  const configured = node.model ?? role.model;
  return {
    model: (node.review ? (configured ?? chosen) : (chosen ?? configured)) ?? run.model ?? settings.model,
    thinking: node.thinking ?? role.thinking,
  };
}

/** By default, the settings' model, or else Pi's. A trusted repository's extension may be what provides it. */
export function findModel(services: Services, name = services.settings.model) {
  return services.agents.model(name, { checkout: services.repo.root, trusted: isTrusted(services) === true });
}
