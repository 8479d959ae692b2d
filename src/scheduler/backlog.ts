import { Heap, type HeapItem } from "../model/heap.ts";
import type { JobShape } from "../model/job-shape.ts";
import type { JobOrder, QueuedJob } from "./queued-job.ts";

/** Bounds the cost of a pass. Past it, the rest of a lane waits behind the jobs that were set aside. */
const MOST_SET_ASIDE = 256;

/** The waiting jobs of one shape. Never empty. */
interface Lane extends HeapItem {
  readonly jobs: Heap<QueuedJob>;
}

/** One share's runnable jobs, in a lane for each shape, so that a pass judges a shape once however many jobs have it. */
export class Backlog {
  readonly #lanes = new Map<JobShape, Lane>();
  readonly #open: Heap<Lane>;
  #skipped: Lane[] = [];
  #setAside: QueuedJob[] = [];
  #order: JobOrder;
  #size = 0;

  constructor(order: JobOrder) {
    this.#order = order;
    this.#open = new Heap((a, b) => this.#order(a.jobs.first() as QueuedJob, b.jobs.first() as QueuedJob));
  }

  get size(): number {
    return this.#size + this.#setAside.length;
  }

  /** The first job whose shape has not been skipped. */
  first(): QueuedJob | undefined {
    return this.#open.first()?.jobs.first();
  }

  *countsByShape(): Generator<[JobShape, number]> {
    for (const [shape, lane] of this.#lanes) yield [shape, lane.jobs.size];
  }

  /** The jobs of the wanted shapes, first to last. */
  *inOrder(wanted: (shape: JobShape) => boolean): Generator<QueuedJob, undefined> {
    type Cursor = HeapItem & { job: QueuedJob; readonly later: Iterator<QueuedJob, undefined> };
    const cursors = new Heap<Cursor>((a, b) => this.#order(a.job, b.job));
    const advance = (later: Cursor["later"]): void => {
      const job = later.next().value;
      if (job) cursors.add({ job, later, heapIndex: 0 });
    };
    for (const [shape, lane] of this.#lanes) if (wanted(shape)) advance(lane.jobs.ascending());
    for (let cursor = cursors.first(); cursor; cursor = cursors.first()) {
      cursors.remove(cursor);
      yield cursor.job;
      advance(cursor.later);
    }
  }

  add(job: QueuedJob): void {
    const lane = this.#lanes.get(job.shape);
    this.#size++;
    if (lane) {
      lane.jobs.add(job);
      this.#open.update(lane);
      return;
    }
    const opened = { heapIndex: 0, jobs: new Heap<QueuedJob>((a, b) => this.#order(a, b), [job]) };
    this.#lanes.set(job.shape, opened);
    this.#open.add(opened);
  }

  remove(job: QueuedJob): void {
    const lane = this.#lanes.get(job.shape);
    if (!lane?.jobs.has(job)) return;
    this.#size--;
    if (lane.jobs.size === 1) {
      this.#open.remove(lane);
      this.#lanes.delete(job.shape);
    } else {
      lane.jobs.remove(job);
      this.#open.update(lane);
    }
  }

  /** Hides the first job and all of its shape, which may be neither added nor removed until `unskip`. */
  skip(): void {
    const lane = this.#open.first();
    if (!lane) return;
    this.#open.remove(lane);
    this.#skipped.push(lane);
  }

  /** Hides the first job alone until `unskip`, where others of its shape may fare better. */
  setFirstAside(): void {
    const job = this.first();
    if (!job || this.#setAside.length >= MOST_SET_ASIDE) this.skip();
    else {
      this.remove(job);
      this.#setAside.push(job);
    }
  }

  unskip(): void {
    for (const lane of this.#skipped) this.#open.add(lane);
    for (const job of this.#setAside) this.add(job);
    this.#skipped = [];
    this.#setAside = [];
  }

  orderBy(order: JobOrder): void {
    if (order === this.#order) return;
    this.#order = order;
    for (const lane of this.#lanes.values()) lane.jobs.reorder();
    this.#open.reorder();
  }
}
