import { Heap, type HeapItem } from "../../model/heap.ts";
import type { QueuedJob } from "../queued-job.ts";

/** These bound the cost of a rehearsal. Jobs beyond them have no estimate. */
export const MOST_JOBS_REHEARSED = 500;
const MOST_PASSES = 1000;

/** A scheduler of its own, with copies of the running jobs and of those at the front of each queue. */
export interface Stage {
  readonly running: readonly { readonly job: QueuedJob; readonly endsByMs: number }[];
  readonly waitingJobs: number;
  pass(nowMs: number): readonly QueuedJob[];
  end(job: QueuedJob, atMs: number): void;
}

/** When each waiting job would start, by its id, if every job ran to its time limit and no other arrived. */
export function rehearse(stage: Stage, nowMs: number): Map<string, number> {
  type End = HeapItem & Stage["running"][number];
  const ends = new Heap<End>((a, b) => a.endsByMs - b.endsByMs);
  const expect = (job: QueuedJob, endsByMs: number): void => {
    if (endsByMs < Number.POSITIVE_INFINITY) ends.add({ job, endsByMs, heapIndex: 0 });
  };
  for (const { job, endsByMs } of stage.running) expect(job, endsByMs);

  const starts = new Map<string, number>();
  for (let [atMs, passes] = [nowMs, 0]; passes < MOST_PASSES; passes++) {
    for (const job of stage.pass(atMs)) {
      starts.set(job.id, atMs);
      expect(job, atMs + job.limitMs);
    }
    const next = ends.first();
    if (!next || starts.size === stage.waitingJobs) break;
    atMs = Math.max(atMs, next.endsByMs);
    for (let end = ends.first(); end && end.endsByMs <= atMs; end = ends.first()) {
      ends.remove(end);
      stage.end(end.job, atMs);
    }
  }
  return starts;
}
