import { Heap, type HeapItem } from "../model/heap.ts";
import type { QueueState } from "./queue-state.ts";
import type { QueuedJob } from "./queued-job.ts";
import type { ShareState } from "./share-state.ts";

const RUN_MS_WHEN_UNKNOWN = 1000;

interface Turn extends HeapItem {
  readonly share: ShareState;
  readonly later: Iterator<QueuedJob, undefined>;
  job: QueuedJob;
  score: number;
  lastStart: number;
}

/**
 * The runnable jobs that can fit, in the order that they would start if nothing else arrived, each is charged as the
 * queue's mean run, and room came for each in its turn. It changes nothing, and costs only as much as is read of it.
 */
export function* dispatchOrder(queue: QueueState, nowMs: number): Generator<QueuedJob> {
  const { policy, holds, recentRuns } = queue;
  const turns = new Heap<Turn>(
    (a, b) => (policy ? a.score - b.score || a.lastStart - b.lastStart : 0) || a.job.seq - b.job.seq,
  );
  for (const share of queue.waitingShares) {
    const later = share.backlog.inOrder((shape) => queue.prospectsOf(shape).options.length > 0);
    const job = later.next().value;
    const score = policy?.scoreOf(share.ledger, share.weight, nowMs, recentRuns.meanMs) ?? 0;
    if (job) turns.add({ share, later, job, score, lastStart: share.lastStart, heapIndex: 0 });
  }

  const first = holds.filter(({ kept }) => kept).map(({ job }) => job);
  yield* first;
  const runSeconds = (recentRuns.meanMs ?? RUN_MS_WHEN_UNKNOWN) / 1000;
  let lastStart = queue.lastStart;
  for (let turn = turns.first(); turn; turn = turns.first()) {
    if (!first.includes(turn.job)) yield turn.job;
    const resources = queue.prospectsOf(turn.job.shape).options[0]?.resources;
    if (resources) turn.score += (queue.chargeMillis(resources) / 1000) * runSeconds * turn.share.weight;
    turn.lastStart = ++lastStart;
    const next = turn.later.next().value;
    if (next) {
      turn.job = next;
      turns.update(turn);
    } else turns.remove(turn);
  }
}
