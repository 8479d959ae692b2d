import type { JobShape } from "../model/job-shape.ts";
import { type Resources, shortOf } from "../model/resources.ts";
import { shortagesOf } from "./placement/fit.ts";
import type { GroupState } from "./placement/group-state.ts";
import type { NodeState } from "./placement/node-state.ts";
import type { QueuedJob } from "./queued-job.ts";

/** Where a blocked job will run once there is room. */
export interface HoldTarget {
  readonly group: GroupState;
  /** Absent while it waits under a cap on vCPU, when holding a node would idle room that other groups can use. */
  readonly node?: NodeState;
  readonly resources: Resources;
}

/**
 * Room that a blocked job keeps later jobs from taking. A queue has one for the first job that is short of each
 * resource: a job that waits days for a GPU would otherwise leave a wide job with no defence against small ones.
 */
export interface Hold extends HoldTarget {
  readonly job: QueuedJob;
  readonly awaits: string;
  /** Its place among all the holds of its pass. It binds the jobs of those after it. */
  readonly rank: number;
  /**
   * A kept hold goes first in later passes, whatever the shares' scores have become. Only one that really holds room
   * is kept: on a full pool it would hand the next free slot to a choice made long before, and skew the ratios.
   */
  kept: boolean;
}

export const byRank = (a: Hold, b: Hold): number => a.rank - b.rank;

/** Of the resources that it is short of, the one that fewest other jobs compete for. */
export function awaitedBy({ group, node }: HoldTarget, shape: JobShape): string {
  const room = node && group.roomOn(node);
  const { resource = "cpuMillis", name } = (room && shortagesOf(room, group.askOf(shape)).at(-1)) ?? {};
  return name ?? (resource === "pinnedCpus" ? "cpuMillis" : resource);
}

/** Whether the node has freed enough to run another of the jobs that are on it. */
export function holdsUsefulRoom({ group, node }: HoldTarget): boolean {
  const free = node && group.roomOn(node)?.free;
  if (!free || free.cpuMillis <= 0) return false;
  for (const { resources } of node.tenants) if (!shortOf(resources, free)) return true;
  return false;
}
