import type { JobShape } from "../model/job-shape.ts";
import { type ResourceName, type Resources, shortOf } from "../model/resources.ts";
import type { WaitReason } from "../model/wait-reason.ts";
import type { Hold, HoldTarget } from "./hold.ts";
import { findNearestNode, findNode } from "./placement/find-node.ts";
import type { GroupState } from "./placement/group-state.ts";
import type { NodeState } from "./placement/node-state.ts";
import type { QueueState } from "./queue-state.ts";
import type { ShareState } from "./share-state.ts";

export interface Slot {
  readonly group: GroupState;
  readonly node: NodeState;
  readonly resources: Resources;
}

export interface Wait {
  readonly reason: WaitReason;
  /** Where it could hold room; absent if holding would not help it. */
  readonly target?: HoldTarget;
  /** The holds without which it would have started. */
  readonly turnedAwayBy?: readonly Hold[];
}

export type Verdict = Slot | Wait;

/** A job of some shape asking for a place, behind the holds of the jobs that are ahead of it. */
export interface Applicant {
  readonly queue: QueueState;
  readonly share: ShareState;
  readonly shape: JobShape;
  readonly holds: readonly Hold[];
}

function shareLimitOf({ queue, share }: Applicant, resources: Resources): WaitReason | undefined {
  const limits = queue.shareLimits;
  if (share.runningJobs >= limits.jobs) {
    return { kind: "shareLimit", resource: "jobs", used: share.runningJobs, limit: limits.jobs };
  }
  for (const resource of ["cpuMillis", "gpuMillis"] as const) {
    if (resources[resource] === 0) continue;
    const [used, limit] = [share.running[resource], limits[resource]];
    if (used + resources[resource] > limit) return { kind: "shareLimit", resource, used, limit };
    if (share.limitedBy?.resource === resource) return share.limitedBy;
  }
  return undefined;
}

function capOf(queue: QueueState, group: GroupState, askedMillis: number): WaitReason | undefined {
  const { usedMillis, usableMillis, activeShares } = queue;
  // A queue that runs nothing may always start one job.
  if (usedMillis > 0 && usedMillis + askedMillis > usableMillis) {
    return { kind: "reservation", askedMillis, usedMillis, usableMillis, activeShares };
  }
  if (group.usedMillis + askedMillis <= group.maxMillis) return undefined;
  return {
    kind: "groupLimit",
    group: group.name,
    askedMillis,
    usedMillis: group.usedMillis,
    maxMillis: group.maxMillis,
  };
}

/** The holds that leave no room for the job under the usable vCPU, the group's `maxVcpus` or its share's limits. */
function holdsOnCaps({ queue, share, holds }: Applicant, group: GroupState, asked: Resources): readonly Hold[] {
  const crowdOut = (some: readonly Hold[], resource: ResourceName, room: number): boolean =>
    some.length > 0 &&
    asked[resource] > 0 &&
    some.reduce((sum, hold) => sum + hold.resources[resource], asked[resource]) > room;

  const inGroup = holds.filter((hold) => hold.group === group);
  if (crowdOut(inGroup, "cpuMillis", group.maxMillis - group.usedMillis)) return inGroup;
  const inQueue = holds.filter((hold) => hold.job.queue === queue.name);
  if (queue.usedMillis > 0 && crowdOut(inQueue, "cpuMillis", queue.usableMillis - queue.usedMillis)) return inQueue;

  const inShare = inQueue.filter((hold) => hold.job.share === share.name);
  const limits = queue.shareLimits;
  const crowded =
    share.runningJobs + inShare.length >= limits.jobs ||
    crowdOut(inShare, "cpuMillis", limits.cpuMillis - share.running.cpuMillis) ||
    crowdOut(inShare, "gpuMillis", limits.gpuMillis - share.running.gpuMillis);
  return crowded ? inShare : [];
}

function turnedAway(holds: readonly Hold[], target: HoldTarget): Wait {
  return { reason: { kind: "held", jobId: (holds[0] as Hold).job.id }, target, turnedAwayBy: holds };
}

function judgeInGroup(applicant: Applicant, group: GroupState, resources: Resources): Verdict {
  const { queue, shape, holds } = applicant;
  const shareLimit = shareLimitOf(applicant, resources);
  if (shareLimit) return { reason: shareLimit };
  const cap = capOf(queue, group, resources.cpuMillis);
  if (cap) return { reason: cap, target: { group, resources } };

  const node = findNode(group.nodes, shape, resources, holds);
  if (node) {
    const onCaps = holds.length === 0 ? holds : holdsOnCaps(applicant, group, resources);
    return onCaps.length === 0 ? { group, node, resources } : turnedAway(onCaps, { group, resources });
  }
  // The group is among the shape's prospects, so one of its nodes is large enough.
  const nearest = findNearestNode(group.nodes, shape, resources) as NodeState;
  const target = { group, node: nearest, resources };
  const resource = shortOf(resources, nearest.free);
  if (!resource) {
    const onNode = holds.filter((hold) => hold.node === nearest);
    return turnedAway(onNode, target);
  }
  const [asked, free] = [resources[resource], Math.max(0, nearest.free[resource])];
  return { reason: { kind: "room", node: nearest.name, resource, asked, free }, target };
}

/** Where the job can start now, or why it cannot. Changes nothing, so it serves both passes and explanations. */
export function judge(applicant: Applicant): Verdict {
  const { queue, shape } = applicant;
  const { options, misfits } = queue.prospectsOf(shape);
  let wait: Wait | undefined;
  for (const { group, resources } of options) {
    const verdict = judgeInGroup(applicant, group, resources);
    if (!("reason" in verdict)) return verdict;
    const rank = ({ turnedAwayBy, target }: Wait): number => (turnedAwayBy ? 2 : target ? 1 : 0);
    if (!wait || rank(verdict) > rank(wait)) wait = verdict;
  }
  if (!wait) return { reason: { kind: "neverFits", misfits } };
  // A job larger than the usable vCPU would have to idle the whole queue to start, so it holds nothing.
  const oversized = wait.target !== undefined && wait.target.resources.cpuMillis > queue.usableMillis;
  return oversized ? { ...wait, target: undefined } : wait;
}
