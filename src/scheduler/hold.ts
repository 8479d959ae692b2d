import { RESOURCE_NAMES, type ResourceName, type Resources, shortOf } from "../model/resources.ts";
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
  readonly awaits: ResourceName;
  /**
   * A kept hold goes first in later passes, whatever the shares' scores have become. Only one that really holds room
   * is kept: on a full pool it would hand the next free slot to a choice made long before, and skew the ratios.
   */
  kept: boolean;
}

/** Of the resources that it is short of, the one that fewest other jobs compete for. */
export function awaitedBy({ node, resources }: HoldTarget): ResourceName {
  return (node && RESOURCE_NAMES.findLast((name) => resources[name] > Math.max(0, node.free[name]))) ?? "cpuMillis";
}

/** Whether the node has freed enough to run another of the jobs that are on it. */
export function holdsUsefulRoom({ node }: HoldTarget): boolean {
  if (!node || node.free.cpuMillis <= 0) return false;
  for (const { resources } of node.tenants) if (!shortOf(resources, node.free)) return true;
  return false;
}
