import type { Catalog } from "../model/config/catalog.ts";
import type { JobQueue } from "../model/config/job-queue.ts";
import { guardedFieldsOf } from "../model/job-shape.ts";
import { containerOf, type JobSpec } from "../model/job-spec.ts";
import { Refusal } from "../model/refusal.ts";

/** The member whose code a job would run. */
export interface Member {
  readonly key: string;
  readonly account?: string;
}

function forbidden(message: string): Refusal {
  return new Refusal("forbidden", message);
}

/** Binds a spec to the member's Unix account, and refuses whatever would reach beyond it. */
export function confine(
  spec: JobSpec,
  member: Member,
  queue: JobQueue,
  catalog: Catalog,
  canSwitchUser: boolean,
): JobSpec {
  if (member.account === undefined) {
    const mend = "an admin can create it again with --user";
    throw forbidden(`the member key ${member.key} names no Unix user for its jobs to run as; ${mend}`);
  }
  if (!canSwitchUser) {
    throw forbidden(`jobs of the key ${member.key} run as the Unix user ${member.account}, which needs a root server`);
  }
  const { runAsUser, runAsGroup } = containerOf(spec).securityContext ?? {};
  const identity = Object.entries({ user: spec.user, runAsUser, runAsGroup }).find(([, value]) => value !== undefined);
  if (identity) throw forbidden(`only an admin may set ${identity[0]}; this job runs as ${member.account}`);

  const guarded = guardedFieldsOf(spec.template);
  const allowedIn = (group: string): boolean =>
    guarded.every((field) => catalog.NodeGroup.get(group)?.spec.allowMembers?.includes(field));
  if (!queue.spec.nodeGroups.some(allowedIn)) {
    throw forbidden(`only an admin may set ${guarded.join(" and ")}, unless a node group lists it in allowMembers`);
  }
  return { ...spec, account: member.account };
}
