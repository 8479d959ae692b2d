import { Heap, type HeapItem } from "../../model/heap.ts";
import type { ShareUsage } from "../../model/usage.ts";
import type { Booking } from "../booking.ts";
import type { Cluster } from "../cluster.ts";
import { dispatchOrder } from "../dispatch-order.ts";
import type { QueueState } from "../queue-state.ts";
import type { QueuedJob } from "../queued-job.ts";
import type { Scheduler } from "../scheduler.ts";

/** These bound the cost of a rehearsal. Jobs beyond them have no estimate. */
export const MOST_JOBS_PER_QUEUE = 500;
const MOST_PASSES = 1000;
/** Passes times the kinds of job that each may have to look at. */
const MOST_LOOKS = 50_000;

/** An empty scheduler with the same configuration. */
export interface Twin {
  readonly scheduler: Scheduler<QueuedJob>;
  readonly cluster: Cluster;
}

interface End extends HeapItem {
  readonly job: QueuedJob;
  readonly atMs: number;
}

/** The waiting jobs that a rehearsal takes in. */
export function frontOf(queue: QueueState, nowMs: number): QueuedJob[] {
  const jobs: QueuedJob[] = [];
  for (const job of dispatchOrder(queue, nowMs)) if (jobs.push(job) === MOST_JOBS_PER_QUEUE) break;
  return jobs;
}

/** The real scheduler, run forward on copies of the jobs. */
class Rehearsal {
  readonly #twin: Twin;
  readonly #ends = new Heap<End>((a, b) => a.atMs - b.atMs);
  /** For each queue that has more jobs than were copied, how many copies have yet to start. */
  readonly #leftOfPartial = new Map<string, number>();
  #waitingJobs = 0;
  #lanes = 0;

  constructor(twin: Twin) {
    this.#twin = twin;
  }

  addRunning({ job: original, group, node, resources, gpus, pin, sinceMs, endsByMs }: Booking): void {
    const job = this.#copyOf(original);
    this.#twin.scheduler.restore(
      job,
      { nodeGroup: group.name, pool: node.pool, node: node.name, resources, gpus, pin },
      sinceMs,
    );
    this.#started(job, Number.isFinite(endsByMs) ? endsByMs - job.limitMs : sinceMs);
  }

  addFrontOf(queue: QueueState, nowMs: number): void {
    const copies = new Map(frontOf(queue, nowMs).map((job) => [job, this.#copyOf(job)]));
    for (const copy of copies.values()) this.#twin.scheduler.enqueue(copy);
    this.#waitingJobs += copies.size;
    this.#lanes += new Set([...copies.keys()].map(({ share, shape }) => `${share} ${shape.key}`)).size;
    if (copies.size === MOST_JOBS_PER_QUEUE) this.#leftOfPartial.set(queue.name, copies.size);
    this.#twin.cluster.adoptTurns(queue, copies);
  }

  /** It stops where work that it has no copy of would come in. */
  run(nowMs: number): Map<string, number> {
    const { scheduler } = this.#twin;
    const starts = new Map<string, number>();
    const mostPasses = Math.min(MOST_PASSES, MOST_LOOKS / this.#lanes);
    for (let [atMs, passes] = [nowMs, 0]; passes < mostPasses; passes++) {
      for (const { job } of scheduler.pass(atMs)) {
        starts.set(job.id, atMs);
        this.#started(job, atMs);
        const left = this.#leftOfPartial.get(job.queue);
        if (left === 1) return starts;
        if (left) this.#leftOfPartial.set(job.queue, left - 1);
      }
      const next = this.#ends.first();
      if (!next || starts.size === this.#waitingJobs) break;
      atMs = Math.max(atMs, next.atMs);
      for (let end = this.#ends.first(); end && end.atMs <= atMs; end = this.#ends.first()) {
        if (end.job.unblocksOthers) return starts;
        this.#ends.remove(end);
        scheduler.release(end.job, atMs);
        scheduler.countUnfinished(end.job, -1);
      }
    }
    return starts;
  }

  #copyOf({ id, seq, queue, share, priority, limitMs, shape, labels, unblocksOthers }: QueuedJob): QueuedJob {
    const copy = { id, seq, queue, share, priority, limitMs, shape, labels, unblocksOthers, heapIndex: 0 };
    this.#twin.scheduler.countUnfinished(copy, 1);
    return copy;
  }

  #started(job: QueuedJob, atMs: number): void {
    this.#twin.scheduler.markStarted(job, atMs);
    if (Number.isFinite(job.limitMs)) this.#ends.add({ job, atMs: atMs + job.limitMs, heapIndex: 0 });
  }
}

/** When the jobs at the front of each queue would start, by id, if every job ran to its limit and no other arrived. */
export function estimateStarts(
  cluster: Cluster,
  bookings: readonly Booking[],
  twinOf: (usage: readonly ShareUsage[]) => Twin,
  nowMs: number,
): Map<string, number> {
  const queues = cluster.ranked.filter(({ waitingShares }) => waitingShares.size > 0);
  if (queues.length === 0 || !bookings.some(({ endsByMs }) => Number.isFinite(endsByMs))) return new Map();
  const usage = queues.flatMap(({ name: queue, waitingShares }) =>
    [...waitingShares].map(({ name, ledger }) => ({ queue, share: name, spans: ledger.spansUntil(nowMs) })),
  );
  const rehearsal = new Rehearsal(twinOf(usage));
  for (const booking of bookings) rehearsal.addRunning(booking);
  for (const queue of queues) rehearsal.addFrontOf(queue, nowMs);
  const starts = rehearsal.run(nowMs);
  for (const { job, startsByMs, kept } of queues.flatMap(({ holds }) => holds)) {
    if (kept && !starts.has(job.id) && Number.isFinite(startsByMs)) starts.set(job.id, startsByMs);
  }
  return starts;
}
