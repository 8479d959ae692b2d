import { Heap } from "../model/heap.ts";
import { shortOf } from "../model/resources.ts";
import { awaitedBy, type Hold, type HoldTarget, holdsUsefulRoom } from "./hold.ts";
import { judge, type Slot, type Verdict, type Wait } from "./judge.ts";
import type { QueueState } from "./queue-state.ts";
import type { QueuedJob } from "./queued-job.ts";
import type { ShareState } from "./share-state.ts";

export type StartJob = (job: QueuedJob, slot: Slot) => void;

function byFirstJob(a: ShareState, b: ShareState): number {
  return (a.backlog.first() as QueuedJob).seq - (b.backlog.first() as QueuedJob).seq;
}

// Ties cannot go by name: of the shares whose usage has decayed to zero, the last would starve.
function byScore(a: ShareState, b: ShareState): number {
  return a.score - b.score || a.lastStart - b.lastStart || byFirstJob(a, b);
}

/** A kept hold stays on its node, or the room freed there would be given up whenever another node came nearer. */
function renewedTarget(hold: Hold, nearest: HoldTarget, queue: QueueState): HoldTarget {
  const { node, group, job } = hold;
  const option = queue.prospectsOf(job.shape).options.find((prospect) => prospect.group === group);
  if (!node || !nearest.node || !option || !group.nodes.includes(node)) return nearest;
  return shortOf(option.resources, node.capacity) || !node.isSelectedBy(job.shape) ? nearest : { ...option, node };
}

/** One queue's part in one pass: it starts jobs one at a time, in the queue's order. */
export class QueuePass {
  readonly queue: QueueState;
  /** Shared by the whole pass. Each hold binds the jobs that are judged after it was added. */
  readonly #holds: Hold[];
  readonly #start: StartJob;
  readonly #nowMs: number;
  readonly #skipped = new Set<ShareState>();
  #shares: Heap<ShareState> | undefined;

  constructor(queue: QueueState, holds: Hold[], start: StartJob, nowMs: number) {
    this.queue = queue;
    this.#holds = holds;
    this.#start = start;
    this.#nowMs = nowMs;
  }

  /** Starts each job that kept a hold from an earlier pass, or renews its hold. */
  serveKeptHolds(): void {
    const { queue } = this;
    for (const hold of queue.holds.splice(0)) {
      if (!hold.kept) continue;
      const share = queue.shareNamed(hold.job.share);
      share.limitedBy = undefined;
      const verdict = this.#judge(share, hold.job);
      if (!("reason" in verdict)) this.#start(hold.job, verdict);
      else if (verdict.target) this.#hold(hold.job, renewedTarget(hold, verdict.target, queue), true);
    }
  }

  /** Starts the next job that can start. False when there is none. */
  startNext(): boolean {
    if (!this.queue.hasFreeCpu()) return false;
    this.#shares ??= this.#rankShares();
    const shares = this.#shares;
    for (let share = shares.first(); share; share = shares.first()) {
      const started = this.#tryFirstJob(share);
      const exhausted = share.limitedBy !== undefined && share.limitedBy.resource !== "gpuMillis";
      if (exhausted || !share.backlog.first()) shares.remove(share);
      else shares.update(share);
      if (started) return true;
    }
    return false;
  }

  finish(): void {
    for (const share of this.#skipped) share.backlog.unskip();
  }

  #rankShares(): Heap<ShareState> {
    const { policy, waitingShares } = this.queue;
    for (const share of waitingShares) {
      share.limitedBy = undefined;
      this.#rescore(share);
    }
    return new Heap(policy ? byScore : byFirstJob, waitingShares);
  }

  #rescore(share: ShareState): void {
    const { policy, recentRuns } = this.queue;
    share.score = policy?.scoreOf(share.ledger, share.weight, this.#nowMs, recentRuns.meanMs) ?? 0;
  }

  #judge(share: ShareState, job: QueuedJob): Verdict {
    const verdict = judge({ queue: this.queue, share, shape: job.shape, holds: this.#holds });
    if ("reason" in verdict) for (const hold of verdict.turnedAwayBy ?? []) hold.kept = true;
    return verdict;
  }

  #tryFirstJob(share: ShareState): boolean {
    const job = share.backlog.first() as QueuedJob;
    const verdict = this.#judge(share, job);
    if (!("reason" in verdict)) {
      this.#start(job, verdict);
      this.#rescore(share);
      return true;
    }
    if (verdict.reason.kind === "shareLimit") share.limitedBy = verdict.reason;
    if (verdict.target && this.#mayHold(job, verdict, verdict.target)) {
      this.#hold(job, verdict.target, !verdict.turnedAwayBy && holdsUsefulRoom(verdict.target));
    }
    share.backlog.skip();
    this.#skipped.add(share);
    return false;
  }

  #mayHold(job: QueuedJob, { turnedAwayBy }: Wait, target: HoldTarget): boolean {
    const { holds } = this.queue;
    if (holds.length === 0) return true;
    const awaits = awaitedBy(target);
    return !turnedAwayBy && holds.every((hold) => hold.awaits !== awaits && hold.job.shape !== job.shape);
  }

  #hold(job: QueuedJob, target: HoldTarget, kept: boolean): void {
    const hold = { ...target, job, awaits: awaitedBy(target), kept };
    this.queue.holds.push(hold);
    this.#holds.push(hold);
  }
}

/** Serves queues of equal priority: the one that started a job least recently goes next. */
export function passOverQueues(queues: readonly QueueState[], holds: Hold[], start: StartJob, nowMs: number): void {
  const byLastStart = (a: QueuePass, b: QueuePass): number => a.queue.lastStart - b.queue.lastStart;
  const passes = queues.map((queue) => new QueuePass(queue, holds, start, nowMs)).sort(byLastStart);
  for (const pass of passes) pass.serveKeptHolds();
  const turns = passes.toSorted(byLastStart);
  for (let pass = turns.shift(); pass; pass = turns.shift()) {
    if (pass.startNext()) turns.push(pass);
  }
  for (const pass of passes) pass.finish();
}
