import { quote, Refusal } from "../refusal.ts";
import { suggest } from "../spelling.ts";
import type { StoredDocument } from "./document.ts";
import type { DefinitionRevision } from "./job-definition.ts";
import type { JobQueue } from "./job-queue.ts";
import type { ConfigKind } from "./kinds.ts";
import type { NodeGroup } from "./node-group.ts";
import type { PlacementProfile } from "./placement-profile.ts";
import type { SchedulingPolicy } from "./scheduling-policy.ts";

/** The configuration in force, by name. */
export interface Catalog {
  readonly SchedulingPolicy: ReadonlyMap<string, SchedulingPolicy>;
  readonly JobQueue: ReadonlyMap<string, JobQueue>;
  readonly NodeGroup: ReadonlyMap<string, NodeGroup>;
  /** The built-in ones too. */
  readonly PlacementProfile: ReadonlyMap<string, PlacementProfile>;
  /** Revisions in ascending order, deregistered ones included. */
  readonly JobDefinition: ReadonlyMap<string, readonly DefinitionRevision[]>;
}

export function isActive(revision: DefinitionRevision): boolean {
  return revision.status.deregisteredAtMs === undefined;
}

export function revisionOf(document: StoredDocument): number | undefined {
  return document.kind === "JobDefinition" ? document.status.revision : undefined;
}

/** The revisions that `NAME` or `NAME:REVISION` covers, oldest first. */
export function revisionsNamed(catalog: Catalog, reference: string): DefinitionRevision[] {
  const [name = "", revision] = reference.split(":", 2);
  const all = catalog.JobDefinition.get(name) ?? [];
  return all.filter(({ status }) => revision === undefined || String(status.revision) === revision);
}

export function describeMissing(kind: string, name: string, known: Iterable<string>): string {
  return `${kind} ${quote(name)} does not exist${suggest(name, known)}`;
}

export function notFound(kind: ConfigKind, name: string, known: Iterable<string>): Refusal {
  return new Refusal("notFound", describeMissing(kind, name, known));
}
