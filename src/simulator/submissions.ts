import { admit } from "../admission/admit.ts";
import type { Engine } from "../engine/engine.ts";
import type { Submission } from "../model/job.ts";
import type { JobRequest } from "../model/job-request.ts";
import { type JobShape, shapeOf } from "../model/job-shape.ts";
import { Refusal } from "../model/refusal.ts";
import { blockageOf } from "../model/wait-reason.ts";
import { REPLAYER, type Scenario } from "./scenario.ts";
import type { TraceJob } from "./trace.ts";

const HOST = { canSwitchUser: false, ignoreImages: false };
const MOST_REMEMBERED = 50_000;
const SKIP_CAUSES = {
  fitsNoNode: "larger than any node",
  overLimit: "over a limit of its queue or node group",
  noNodes: "its node groups are disabled",
};

function within<Key, Inner, Value>(outer: Map<Key, Map<Inner, Value>>, key: Key): Map<Inner, Value> {
  const inner = outer.get(key) ?? new Map<Inner, Value>();
  if (inner.size === 0) outer.set(key, inner);
  return inner;
}

/** Puts a trace's jobs through admission, once for each form that they come in. */
export class Submissions {
  /** The trace's queues that are not configured. */
  readonly strayQueues = new Set<string>();
  ignoredAmounts = false;
  readonly #engine: Engine;
  readonly #scenario: Scenario;
  /** By queue and other amounts, then CPU, then time limit. */
  readonly #admitted = new Map<string, Map<number, Map<number | undefined, Submission | string>>>();
  #remembered = 0;
  readonly #shapes = new Map<string, JobShape>();

  constructor(engine: Engine, scenario: Scenario) {
    this.#engine = engine;
    this.#scenario = scenario;
  }

  /** What to submit, or the cause for which the job can never run. */
  of(job: TraceJob): Submission | string {
    const { cpusOnly, mainQueue } = this.#scenario;
    const isConfigured = job.queue !== undefined && this.#engine.config.JobQueue.has(job.queue);
    if (job.queue !== undefined && !isConfigured) this.strayQueues.add(job.queue);
    if (cpusOnly && job.memoryBytes + job.gpuMillis > 0) this.ignoredAmounts = true;
    const queue = isConfigured ? (job.queue as string) : mainQueue;
    const rest = cpusOnly ? queue : `${queue} ${job.memoryBytes} ${job.gpuMillis} ${job.gpuModels ?? ""}`;
    if (this.#remembered === MOST_REMEMBERED) this.#forget();
    const forms = within(within(this.#admitted, rest), job.cpuMillis);
    let form = forms.get(job.limitMs);
    if (form === undefined) {
      form = this.#admit(job, queue);
      forms.set(job.limitMs, form);
      this.#remembered++;
    }
    if (typeof form === "string") return form;
    const { name, submittedBy, labels, spec } = form;
    return { name, queue, share: job.share, priority: job.priority ?? 0, submittedBy, labels, spec };
  }

  #forget(): void {
    this.#admitted.clear();
    this.#shapes.clear();
    this.#remembered = 0;
  }

  /** The scheduler remembers what it has worked out for a shape by the object. */
  #shapeOf({ spec }: Submission): JobShape {
    const shape = shapeOf(spec);
    if (!this.#shapes.has(shape.key)) this.#shapes.set(shape.key, shape);
    return this.#shapes.get(shape.key) ?? shape;
  }

  #admit(
    { share, cpuMillis, memoryBytes, gpuMillis, gpuModels, limitMs }: TraceJob,
    queue: string,
  ): Submission | string {
    const { cpusOnly } = this.#scenario;
    const request: JobRequest = {
      command: ["replay"],
      queue,
      share,
      cpus: `${cpuMillis}m`,
      memory: cpusOnly || memoryBytes === 0 ? undefined : memoryBytes,
      gpus: cpusOnly || gpuMillis === 0 ? undefined : `${gpuMillis}m`,
      gpuModels: cpusOnly || !gpuModels ? undefined : [...gpuModels],
      timeout: limitMs === undefined ? undefined : limitMs / 1000,
    };
    try {
      const { submission } = admit({ actor: REPLAYER, request }, this.#engine.config, HOST);
      const misfits = this.#engine.scheduler.misfitsOf(queue, this.#shapeOf(submission));
      if (!misfits) return submission;
      const blockage = blockageOf(misfits);
      return cpusOnly && blockage === "fitsNoNode" ? "larger than the machine" : SKIP_CAUSES[blockage];
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const field = error.problems[0]?.path[0];
      return field === undefined ? `refused by queue ${queue}` : `refused at admission for its ${field}`;
    }
  }
}
