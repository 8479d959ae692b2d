import type { JobShape } from "../../model/job-shape.ts";
import { isOnlyCpu } from "../../model/resources.ts";
import type { Applicant, Obstacle } from "../judge.ts";
import { shortagesOf } from "../placement/fit.ts";
import type { GroupState } from "../placement/group-state.ts";
import type { Room } from "../placement/room.ts";
import type { Site } from "../placement/site.ts";
import type { QueueState } from "../queue-state.ts";
import type { Hold } from "./hold.ts";
import { roomFromMs, soonestRoom } from "./soonest.ts";

const MOST_HOLDS_PER_QUEUE = 8;
const UNKNOWN = Number.POSITIVE_INFINITY;
const NOW = Number.NEGATIVE_INFINITY;

/** Of the resources that it is short of, the one that fewest other jobs compete for. */
function awaitedOn(room: Room | undefined, group: GroupState, shape: JobShape): string {
  const { resource = "cpuMillis", name } = (room && shortagesOf(room, group.askOf(shape)).at(-1)) ?? {};
  return name ?? (resource === "pinnedCpus" ? "cpuMillis" : resource);
}

/** When time limits will have made room under the usable vCPU and the group's `maxVcpus`. */
function underCapsFromMs(queue: QueueState, { group, resources }: Obstacle): number {
  const overQueue = queue.usedMillis + resources.cpuMillis - queue.usableMillis;
  const overGroup = group.usedMillis + resources.cpuMillis - group.maxMillis;
  return Math.max(
    overQueue > 0 ? (queue.endings?.timeToFree(overQueue) ?? UNKNOWN) : NOW,
    overGroup > 0 ? (group.endings?.timeToFree(overGroup) ?? UNKNOWN) : NOW,
  );
}

function holdOn(room: Room | undefined, applicant: Applicant, obstacle: Obstacle, rank: number): Hold | undefined {
  const { queue, job } = applicant;
  const { group, resources } = obstacle;
  const underCap = obstacle.kind === "cap" || (obstacle.kind === "held" && !obstacle.onNode);
  if (!room && !underCap) return undefined;
  const ask = group.askOf(job.shape);
  const fromMs = Math.max(room ? roomFromMs(room, ask) : UNKNOWN, underCapsFromMs(queue, obstacle));
  // Only another hold can keep a job waiting that has room now, and nothing says for how long. Its own begins with that one.
  const startsByMs = fromMs === NOW ? UNKNOWN : fromMs;
  const earliestMs = obstacle.kind === "held" ? Math.min(...obstacle.by.map((other) => other.fromMs)) : NOW;
  return {
    job,
    group,
    resources,
    ask,
    site: underCap && startsByMs === UNKNOWN ? undefined : room?.site,
    awaits: awaitedOn(underCap ? undefined : room, group, job.shape),
    startsByMs,
    fromMs: queue.backfill === "none" ? NOW : startsByMs === UNKNOWN ? earliestMs : startsByMs,
    rank,
    kept: false,
    memo: undefined,
  };
}

/** A job larger than the usable vCPU would have to idle the whole queue to start, so it holds nothing. */
function couldHelp({ queue }: Applicant, { kind, resources }: Obstacle): boolean {
  return kind !== "shareLimit" && resources.cpuMillis <= queue.usableMillis;
}

/** The reservation with which the job would start soonest; undefined if holding room would not help it. */
export function reserve(
  applicant: Applicant,
  obstacles: readonly Obstacle[],
  rank: number,
  accepts?: (room: Room) => boolean,
): Hold | undefined {
  let best: Hold | undefined;
  // Where it has been turned away, it needs only the earlier job to start.
  const turnedAway = obstacles.filter(({ kind }) => kind === "held");
  for (const obstacle of turnedAway.length > 0 ? turnedAway : obstacles) {
    if (!couldHelp(applicant, obstacle)) continue;
    const hold = holdOn(soonestRoom(obstacle.group, applicant, accepts), applicant, obstacle, rank);
    if (hold && (!best || hold.startsByMs < best.startsByMs)) best = hold;
  }
  return best;
}

/** A kept hold stays on its node, or the room freed there would be given up whenever another node came nearer. */
export function renew(
  hold: Hold,
  applicant: Applicant,
  obstacles: readonly Obstacle[],
  rank: number,
): Hold | undefined {
  const { group, site } = hold;
  const obstacle = obstacles.find((each) => each.group === group && couldHelp(applicant, each));
  const room = site && obstacle && group.mayAwait(site.node, applicant) ? group.roomOn(site.node) : undefined;
  const same = room && obstacle && holdOn(room, applicant, obstacle, rank);
  if (!same) return reserve(applicant, obstacles, rank);
  // Another node's promise of an earlier start counts only if no hold before this one could take that room.
  const hasChoice = rank === 0 && (obstacles.length > 1 || group.index.sites.length > 1);
  const other = hasChoice ? reserve(applicant, obstacles, rank) : undefined;
  return other && other.startsByMs < same.startsByMs ? other : same;
}

function couldUse(queue: QueueState, { shape }: Hold["job"], { node }: Site): boolean {
  return queue.prospectsOf(shape).options.some(({ group }) => {
    const site = group.index.siteOf(node);
    return site !== undefined && group.planOf(shape).suits(site, group.askOf(shape));
  });
}

/**
 * A reservation for a job behind the queue's first, if those before it leave it undefended: it is the first to wait for
 * some resource, or for nodes that they cannot use. Else one job that waits days for a GPU, or for one host, would let
 * small jobs starve a wide one.
 */
export function reserveBehind(applicant: Applicant, obstacles: readonly Obstacle[], rank: number): Hold | undefined {
  const { queue, job } = applicant;
  const { holds } = queue;
  const obstacle = obstacles.find((each) => couldHelp(applicant, each));
  if (!obstacle || holds.length >= MOST_HOLDS_PER_QUEUE || obstacles.some(({ kind }) => kind === "held"))
    return undefined;
  if (holds.some((hold) => hold.job.shape === job.shape)) return undefined;
  const { group, kind, resources } = obstacle;
  // The commonest case, settled cheaply: one node, and a job that asks only for what a hold already waits for.
  const isRival = ({ awaits, site }: Hold): boolean => awaits === "cpuMillis" && site === group.index.sites[0];
  if (isOnlyCpu(resources) && obstacles.length === 1 && group.index.sites.length === 1 && holds.some(isRival))
    return undefined;
  const awaits = awaitedOn(kind === "room" ? group.nearest(applicant) : undefined, group, job.shape);
  const rivals = holds.filter((hold) => hold.awaits === awaits);
  if (rivals.length === 0) return reserve(applicant, obstacles, rank);

  const isUnclaimed = (site: Site): boolean => !rivals.some((rival) => couldUse(queue, rival.job, site));
  const hasUnclaimed = ({ group: each, kind: cause }: Obstacle): boolean => {
    const [plan, ask] = [each.planOf(job.shape), each.askOf(job.shape)];
    const byKind = plan.byKind && rivals.every((rival) => each.planOf(rival.job.shape).byKind);
    const sites = byKind ? each.index.kinds : each.index.sites;
    return cause === "room" && sites.some((site) => isUnclaimed(site) && plan.suits(site, ask));
  };
  const open = obstacles.filter(hasUnclaimed);
  return open.length > 0 ? reserve(applicant, open, rank, ({ site }) => isUnclaimed(site)) : undefined;
}
