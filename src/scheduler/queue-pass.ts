import { Heap } from "../model/heap.ts";
import { awaitedBy, byRank, type Hold, type HoldTarget, holdsUsefulRoom } from "./hold.ts";
import { type Applicant, judge, type Verdict, type Wait } from "./judge.ts";
import type { Choice } from "./placement/group-state.ts";
import type { Neighbours } from "./placement/neighbours.ts";
import type { QueueState } from "./queue-state.ts";
import type { QueuedJob } from "./queued-job.ts";
import type { ShareState } from "./share-state.ts";

/** What every queue's part in one pass shares. */
export interface Pass {
  /** Each binds the jobs that are judged after it was added. */
  readonly holds: Hold[];
  readonly neighbours: Neighbours;
  readonly nowMs: number;
  start(job: QueuedJob, choice: Choice): void;
}

function byFirstJob(a: ShareState, b: ShareState): number {
  return (a.backlog.first() as QueuedJob).seq - (b.backlog.first() as QueuedJob).seq;
}

// Ties cannot go by name: of the shares whose usage has decayed to zero, the last would starve.
function byScore(a: ShareState, b: ShareState): number {
  return a.score - b.score || a.lastStart - b.lastStart || byFirstJob(a, b);
}

/** A kept hold stays on its node, or the room freed there would be given up whenever another node came nearer. */
function renewedTarget(hold: Hold, nearest: HoldTarget, applicant: Applicant): HoldTarget {
  const { node, group, job } = hold;
  const option = applicant.queue.prospectsOf(job.shape).options.find((prospect) => prospect.group === group);
  return node && nearest.node && option && group.mayAwait(node, applicant) ? { ...option, node } : nearest;
}

/** One queue's part in one pass: it starts jobs one at a time, in the queue's order. */
export class QueuePass {
  readonly queue: QueueState;
  readonly #pass: Pass;
  readonly #skipped = new Set<ShareState>();
  #shares: Heap<ShareState> | undefined;

  constructor(queue: QueueState, pass: Pass) {
    this.queue = queue;
    this.#pass = pass;
  }

  /** Starts a job that kept a hold from an earlier pass, or renews its hold. */
  serveKeptHold(hold: Hold): void {
    const share = this.queue.shareNamed(hold.job.share);
    share.limitedBy = undefined;
    const applicant = this.#applicantOf(share, hold.job);
    const verdict = this.#judge(applicant);
    if (!("reason" in verdict)) this.#pass.start(hold.job, verdict);
    else if (verdict.target) this.#hold(hold.job, renewedTarget(hold, verdict.target, applicant), true);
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
    share.score = policy?.scoreOf(share.ledger, share.weight, this.#pass.nowMs, recentRuns.meanMs) ?? 0;
  }

  #applicantOf(share: ShareState, job: QueuedJob): Applicant {
    const { holds, neighbours } = this.#pass;
    return { queue: this.queue, share, job, holds, company: neighbours.companyOf(job) };
  }

  #judge(applicant: Applicant): Verdict {
    const verdict = judge(applicant);
    if ("reason" in verdict) for (const hold of verdict.turnedAwayBy ?? []) hold.kept = true;
    return verdict;
  }

  #tryFirstJob(share: ShareState): boolean {
    const job = share.backlog.first() as QueuedJob;
    const applicant = this.#applicantOf(share, job);
    const verdict = this.#judge(applicant);
    if (!("reason" in verdict)) {
      this.#pass.start(job, verdict);
      this.#rescore(share);
      return true;
    }
    if (verdict.reason.kind === "shareLimit") share.limitedBy = verdict.reason;
    if (verdict.target && this.#mayHold(job, verdict, verdict.target)) {
      this.#hold(job, verdict.target, !verdict.turnedAwayBy && holdsUsefulRoom(verdict.target));
    }
    if (applicant.company?.wasRepelled()) share.backlog.setFirstAside();
    else share.backlog.skip();
    this.#skipped.add(share);
    return false;
  }

  #mayHold(job: QueuedJob, { turnedAwayBy }: Wait, target: HoldTarget): boolean {
    const { holds } = this.queue;
    if (holds.length === 0) return true;
    const awaits = awaitedBy(target, job.shape);
    return !turnedAwayBy && holds.every((hold) => hold.awaits !== awaits && hold.job.shape !== job.shape);
  }

  #hold(job: QueuedJob, target: HoldTarget, kept: boolean): void {
    const hold = { ...target, job, awaits: awaitedBy(target, job.shape), rank: this.#pass.holds.length, kept };
    this.queue.holds.push(hold);
    this.#pass.holds.push(hold);
  }
}

/** Serves queues of equal priority: the one that started a job least recently goes next. */
export function passOverQueues(queues: readonly QueueState[], whole: Pass): void {
  const byLastStart = (a: QueuePass, b: QueuePass): number => a.queue.lastStart - b.queue.lastStart;
  const passes = queues.map((queue) => new QueuePass(queue, whole));
  const kept = queues.flatMap(({ holds }) => holds.splice(0)).filter((hold) => hold.kept);
  for (const hold of kept.sort(byRank)) passes.find(({ queue }) => queue.name === hold.job.queue)?.serveKeptHold(hold);
  const turns = passes.toSorted(byLastStart);
  for (let pass = turns.shift(); pass; pass = turns.shift()) {
    if (pass.startNext()) turns.push(pass);
  }
  for (const pass of passes) pass.finish();
}
