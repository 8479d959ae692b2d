import type { HeapItem } from "../model/heap.ts";
import type { JobShape } from "../model/job-shape.ts";

/** What the scheduler sees of a job. */
export interface QueuedJob extends HeapItem {
  readonly id: string;
  /** The order of submission. */
  readonly seq: number;
  readonly queue: string;
  readonly share: string;
  readonly priority: number;
  /** Jobs of the same shape must be given the same object. */
  readonly shape: JobShape;
}

export type JobOrder = (a: QueuedJob, b: QueuedJob) => number;

export const byArrival: JobOrder = (a, b) => a.seq - b.seq;
export const byPriority: JobOrder = (a, b) => b.priority - a.priority || a.seq - b.seq;
