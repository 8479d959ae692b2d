import { Heap, type HeapItem } from "../model/heap.ts";
import type { LiveJob } from "./live-job.ts";

export interface Deadline extends HeapItem {
  readonly job: LiveJob;
  readonly atMs: number;
  readonly limitMs: number;
}

/** When each running job with a time limit reaches it. */
export class Deadlines {
  readonly #byJob = new Map<LiveJob, Deadline>();
  readonly #byTime = new Heap<Deadline>((a, b) => a.atMs - b.atMs || a.job.seq - b.job.seq);

  get nextMs(): number | undefined {
    return this.#byTime.first()?.atMs;
  }

  watch(job: LiveJob, startedAtMs: number): void {
    const limitMs = job.readSpec().timeoutMs;
    if (limitMs === undefined) return;
    const deadline = { job, atMs: startedAtMs + limitMs, limitMs, heapIndex: 0 };
    this.#byJob.set(job, deadline);
    this.#byTime.add(deadline);
  }

  forget(job: LiveJob): void {
    const deadline = this.#byJob.get(job);
    if (!deadline) return;
    this.#byJob.delete(job);
    this.#byTime.remove(deadline);
  }

  *takeDue(nowMs: number): Generator<Deadline> {
    for (let first = this.#byTime.first(); first && first.atMs <= nowMs; first = this.#byTime.first()) {
      this.forget(first.job);
      yield first;
    }
  }
}
