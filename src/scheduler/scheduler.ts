import type { Catalog } from "../model/config/catalog.ts";
import type { JobShape } from "../model/job-shape.ts";
import type { NodeInfo } from "../model/node.ts";
import type { Resources } from "../model/resources.ts";
import type { ShareUsage, UsageChange } from "../model/usage.ts";
import type { Misfit, WaitReason } from "../model/wait-reason.ts";
import { Booking } from "./booking.ts";
import { Cluster } from "./cluster.ts";
import { dispatchOrder } from "./dispatch-order.ts";
import { HISTORY_MS, UsageLedger } from "./fair-share/usage-ledger.ts";
import type { Hold } from "./hold.ts";
import { judge, type Slot } from "./judge.ts";
import { passOverQueues } from "./queue-pass.ts";
import type { QueuedJob } from "./queued-job.ts";
import type { ShareState } from "./share-state.ts";
import { type NodeStanding, nodeStandings, type ShareStanding, shareStandings } from "./standings.ts";

export interface Placement {
  readonly nodeGroup: string;
  readonly node: string;
  readonly resources: Resources;
}

export interface Start<Job> extends Placement {
  readonly job: Job;
}

/** Decides which job starts next, and where. It has no I/O and no clock of its own. */
export class Scheduler<Job extends QueuedJob> {
  readonly #cluster = new Cluster();
  readonly #bookings = new Map<QueuedJob, Booking>();
  readonly #unsavedShares = new Set<ShareState>();
  #lastStart = 0;
  #changed = false;

  constructor(usage: readonly ShareUsage[]) {
    for (const { queue, share, spans } of usage) this.#cluster.queue(queue).addShare(share, new UsageLedger(spans));
  }

  /** Whether anything has happened since the last pass that might let a job start. */
  get changed(): boolean {
    return this.#changed;
  }

  configure(catalog: Catalog, nodes: readonly NodeInfo[], nowMs: number): void {
    this.#cluster.configure(catalog, nodes);
    for (const booking of this.#bookings.values()) {
      booking.recharge(nowMs);
      this.#unsavedShares.add(booking.share);
    }
    this.#changed = true;
  }

  /** Counts a job, runnable or not, towards its share being active. */
  countUnfinished(job: Job, change: 1 | -1): void {
    const queue = this.#cluster.queue(job.queue);
    const share = queue.shareNamed(job.share);
    const wasActive = share.unfinishedJobs > 0;
    share.unfinishedJobs += change;
    if (wasActive === share.unfinishedJobs > 0) return;
    queue.activeShares += change;
    this.#changed = true;
  }

  /** How many shares would be active in the queue with this one among them. */
  activeSharesWith(queue: string, share: string): number {
    const { activeShares, shares } = this.#cluster.queue(queue);
    return activeShares + (shares.get(share)?.unfinishedJobs ? 0 : 1);
  }

  enqueue(job: Job): void {
    const queue = this.#cluster.queue(job.queue);
    const share = queue.shareNamed(job.share);
    share.backlog.add(job);
    queue.waitingShares.add(share);
    this.#changed = true;
  }

  dequeue(job: QueuedJob): void {
    const queue = this.#cluster.queue(job.queue);
    const share = queue.shareNamed(job.share);
    share.backlog.remove(job);
    if (share.backlog.size === 0) queue.waitingShares.delete(share);
    if (queue.holds.length > 0) queue.holds = queue.holds.filter((hold) => hold.job !== job);
    this.#changed = true;
  }

  /** Books an attempt that was placed before a restart. */
  restore(job: Job, { nodeGroup, node, resources }: Placement, sinceMs: number): void {
    this.#book(job, { group: this.#cluster.group(nodeGroup), node: this.#cluster.node(node), resources }, sinceMs);
  }

  release(job: Job, atMs: number): void {
    const booking = this.#bookings.get(job);
    if (!booking) return;
    this.#bookings.delete(job);
    booking.release(atMs);
    booking.queue.recentRuns.add(Math.max(0, atMs - booking.sinceMs));
    this.#unsavedShares.add(booking.share);
    this.#changed = true;
  }

  /** Books every job that can start now, in order. */
  pass(nowMs: number): Start<Job>[] {
    const starts: Start<Job>[] = [];
    const holds: Hold[] = [];
    const start = (job: QueuedJob, slot: Slot): void => {
      this.dequeue(job);
      this.#book(job, slot, nowMs);
      starts.push({ job: job as Job, nodeGroup: slot.group.name, node: slot.node.name, resources: slot.resources });
    };
    for (const tier of this.#cluster.tiers) {
      const waiting = tier.filter((queue) => queue.waitingShares.size > 0);
      if (waiting.length > 0) passOverQueues(waiting, holds, start, nowMs);
    }
    this.#changed = false;
    return starts;
  }

  /** Why a runnable job has not started, by the same judgement that a pass makes. */
  explain(job: Job): WaitReason {
    const queue = this.#cluster.queue(job.queue);
    const rivals = this.#cluster.tiers.flat().filter(({ priority }) => priority >= queue.priority);
    const all = rivals.flatMap(({ holds }) => holds);
    // A hold binds only the jobs behind it.
    const own = all.findIndex((hold) => hold.job === job);
    const holds = own < 0 ? all : all.slice(0, own);
    const verdict = judge({ queue, share: queue.shareNamed(job.share), shape: job.shape, holds });
    return "reason" in verdict ? verdict.reason : { kind: "next" };
  }

  /** Why the queue could never start a job of this shape; undefined if it could. */
  misfitsOf(queue: string, shape: JobShape): readonly Misfit[] | undefined {
    const { options, misfits } = this.#cluster.queue(queue).prospectsOf(shape);
    return options.length > 0 ? undefined : misfits;
  }

  /** The queue's runnable jobs, in the order that they are expected to start. Those that cannot fit come last. */
  *lineOf(name: string, nowMs: number): Generator<Job> {
    const queue = this.#cluster.queue(name);
    yield* dispatchOrder(queue, nowMs) as Generator<Job>;
    for (const { backlog } of queue.waitingShares) {
      yield* backlog.inOrder((shape) => queue.prospectsOf(shape).options.length === 0) as Generator<Job>;
    }
  }

  shares(nowMs: number): ShareStanding[] {
    const bookings = [...this.#bookings.values()];
    return this.#cluster.tiers.flat().flatMap((queue) => shareStandings(queue, bookings, nowMs));
  }

  nodes(): NodeStanding[] {
    return nodeStandings(this.#cluster);
  }

  /** Drops the shares that have been idle for longer than any policy can remember. */
  forgetIdleShares(nowMs: number): UsageChange[] {
    const forgotten: UsageChange[] = [];
    for (const queue of this.#cluster.queues) {
      for (const share of queue.shares.values()) {
        if (share.unfinishedJobs > 0 || share.ledger.lastChangeMs > nowMs - HISTORY_MS) continue;
        queue.shares.delete(share.name);
        this.#unsavedShares.delete(share);
        forgotten.push({ queue: queue.name, share: share.name, spans: [], whole: true });
      }
    }
    return forgotten;
  }

  takeUsageChanges(): UsageChange[] {
    const changes: UsageChange[] = [];
    for (const { queue, name, ledger } of this.#unsavedShares) {
      const { spans, whole } = ledger.takeUnsaved();
      if (whole || spans.length > 0) changes.push({ queue, share: name, spans, whole });
    }
    this.#unsavedShares.clear();
    return changes;
  }

  #book(job: QueuedJob, slot: Slot, sinceMs: number): void {
    const queue = this.#cluster.queue(job.queue);
    const share = queue.shareNamed(job.share);
    this.#bookings.set(job, new Booking(queue, share, slot, sinceMs));
    this.#unsavedShares.add(share);
    this.#lastStart = Math.max(this.#lastStart + 1, sinceMs * 1000);
    share.lastStart = this.#lastStart;
    queue.lastStart = this.#lastStart;
  }
}
