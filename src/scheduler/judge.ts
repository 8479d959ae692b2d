import type { ResourceName, Resources } from "../model/resources.ts";
import type { WaitReason } from "../model/wait-reason.ts";
import type { Hold, HoldTarget } from "./hold.ts";
import { shortagesOf } from "./placement/fit.ts";
import type { Choice, GroupState, Seeker } from "./placement/group-state.ts";
import type { QueueState } from "./queue-state.ts";
import type { ShareState } from "./share-state.ts";

export interface Wait {
  readonly reason: WaitReason;
  /** Where it could hold room; absent if holding would not help it. */
  readonly target?: HoldTarget;
  /** The holds without which it would have started. */
  readonly turnedAwayBy?: readonly Hold[];
}

export type Verdict = Choice | Wait;

/** A job that asks its queue for a place. */
export interface Applicant extends Seeker {
  readonly queue: QueueState;
  readonly share: ShareState;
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
  const { queue, job, holds } = applicant;
  const shareLimit = shareLimitOf(applicant, resources);
  if (shareLimit) return { reason: shareLimit };
  const cap = capOf(queue, group, resources.cpuMillis);
  if (cap) return { reason: cap, target: { group, resources } };

  const choice = group.choose(applicant);
  if (choice) {
    const onCaps = holds.length === 0 ? holds : holdsOnCaps(applicant, group, resources);
    return onCaps.length === 0 ? choice : turnedAway(onCaps, { group, resources });
  }
  const nearest = group.nearest(applicant);
  if (!nearest) return { reason: estrangementIn(group, applicant) };
  const { node } = nearest.site;
  const target = { group, node, resources };
  const [shortage] = shortagesOf(nearest, group.askOf(job.shape));
  if (shortage) return { reason: { kind: "room", node: node.name, ...shortage }, target };
  const onNode = holds.filter((hold) => hold.node === node);
  return turnedAway(onNode, target);
}

/** The group is among the shape's prospects, so some node suits it, and only pod affinity can have barred them all. */
function estrangementIn(group: GroupState, { job, company }: Applicant): WaitReason {
  const [plan, ask] = [group.planOf(job.shape), group.askOf(job.shape)];
  const { labels = {} } = group.index.sites.find((site) => plan.suits(site, ask)) ?? {};
  return { kind: "affinity", group: group.name, rule: company?.barOn(labels) ?? "podAffinity" };
}

/** Where the job can start now, or why it cannot. Changes nothing, so it serves both passes and explanations. */
export function judge(applicant: Applicant): Verdict {
  const { queue, job } = applicant;
  const { options, misfits } = queue.prospectsOf(job.shape);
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
