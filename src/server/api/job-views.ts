import type { Engine } from "../../engine/engine.ts";
import { formatArrayPlan, sizeOf } from "../../model/array-plan.ts";
import { describeEnding } from "../../model/ending-words.ts";
import { type Attempt, idOf, type JobRecord } from "../../model/job.ts";
import { shapeOf } from "../../model/job-shape.ts";
import { commandLineOf, containerOf, type JobSpec, referenceTo } from "../../model/job-spec.ts";
import { exitCodeOf } from "../../model/outcome.ts";
import { describeWait } from "../../model/wait-words.ts";
import type { StoredJob } from "../../store/job-history.ts";
import type { JobDetail, JobSummary, WhyReply } from "./replies.ts";

type Explanation = Pick<WhyReply, "reason" | "message">;

/** Why the job waits, is being stopped or ended as it did; undefined while it simply runs. */
function explain(job: JobRecord, engine: Engine): Explanation | undefined {
  const { ending, stop, children } = job.state;
  if (ending) return { reason: "finished", message: describeEnding(ending) };
  // A cancelled array's running children carry on.
  if (stop && !(children && stop.kind === "cancelled")) {
    return { reason: "stopping", message: `Stopping. ${describeEnding(stop)}` };
  }
  const wait = engine.explain(idOf(job));
  return wait && { reason: wait.kind, message: describeWait(wait) };
}

function exitCodeOfAttempt(attempt: Attempt | undefined): number | null {
  return (attempt?.exit && exitCodeOf(attempt.exit)) ?? null;
}

export function whyOf(job: JobRecord, engine: Engine): WhyReply {
  const { status, attempts, children } = job.state;
  const message = children
    ? `${children.STARTING + children.RUNNING} of its children are running`
    : `${status === "RUNNING" ? "Running" : "Starting"} on node ${attempts.at(-1)?.node}`;
  return { id: idOf(job), status, ...(explain(job, engine) ?? { reason: "running", message }) };
}

export function summaryOf(job: JobRecord, engine: Engine): JobSummary {
  const { header, state } = job;
  const attempt = state.attempts.at(-1);
  const array = header.array &&
    state.children && {
      size: sizeOf(header.array),
      indices: formatArrayPlan(header.array),
      statusSummary: state.children,
    };
  return {
    id: idOf(job),
    name: header.name,
    queue: header.queue,
    share: header.share,
    status: state.status,
    statusReason: explain(job, engine)?.message ?? null,
    exitCode: state.ending ? exitCodeOfAttempt(attempt) : null,
    attempts: state.attempts.length,
    node: attempt?.node ?? null,
    createdAt: header.createdAtMs,
    startedAt: state.startedAtMs ?? null,
    stoppedAt: state.stoppedAtMs ?? null,
    array: array ?? null,
    arrayIndex: job.index ?? null,
  };
}

export function detailOf(job: StoredJob, spec: JobSpec, engine: Engine): JobDetail {
  const { header, state } = job;
  const { cpuMillis, memoryBytes, gpuMillis } = shapeOf(spec);
  return {
    ...summaryOf(job, engine),
    priority: header.priority,
    submittedBy: header.submittedBy.name,
    user: spec.account ?? spec.user ?? null,
    labels: job.labels,
    image: containerOf(spec).image,
    command: commandLineOf(spec),
    cpus: cpuMillis === undefined ? null : cpuMillis / 1000,
    memoryBytes: memoryBytes ?? null,
    gpus: gpuMillis / 1000,
    timeoutSeconds: spec.timeoutMs === undefined ? null : spec.timeoutMs / 1000,
    retries: spec.retries ?? 0,
    output: spec.output ?? null,
    definition: spec.definition ? referenceTo(spec.definition) : null,
    parameters: spec.parameters ?? {},
    after: [...(header.after ?? [])],
    template: spec.template,
    history: state.attempts.map((attempt, at) => ({
      attempt: at + 1,
      node: attempt.node,
      nodeGroup: attempt.nodeGroup,
      startedAt: attempt.startedAtMs ?? null,
      stoppedAt: attempt.stoppedAtMs ?? null,
      exitCode: exitCodeOfAttempt(attempt),
      reason: attempt.exit ? describeEnding(attempt.exit) : null,
    })),
  };
}
