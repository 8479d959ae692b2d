import type { Engine } from "../../../engine/engine.ts";
import { sizeOf } from "../../../model/array-plan.ts";
import { BLOCKAGE_CODES, standardReasonsOf } from "../../../model/ending-words.ts";
import { type Attempt, idOf, type JobRecord } from "../../../model/job.ts";
import { shapeOf } from "../../../model/job-shape.ts";
import type { JobSpec } from "../../../model/job-spec.ts";
import { exitCodeOf } from "../../../model/outcome.ts";
import { blockageOf } from "../../../model/wait-reason.ts";
import { describeWait } from "../../../model/wait-words.ts";
import type { StoredJob } from "../../../store/job-history.ts";
import { arnOf } from "../arn.ts";
import { logStreamOf, NO_DEFINITION } from "../log-stream.ts";
import { describeSpec, mebibytesOf } from "./spec.ts";

function statusReasonOf(job: JobRecord, engine: Engine): string | undefined {
  const { ending, stop, attempts, children } = job.state;
  // A cancelled array's running children carry on.
  const end = ending ?? (children && stop?.kind === "cancelled" ? undefined : stop);
  if (end) return standardReasonsOf(end, attempts.at(-1)?.node).statusReason;
  const wait = engine.explain(idOf(job), Date.now());
  if (wait?.kind !== "neverFits") return wait && describeWait(wait);
  return `${BLOCKAGE_CODES[blockageOf(wait.misfits)]} - ${describeWait(wait)}`;
}

function resultOf({ exit, node }: Attempt): { exitCode?: number; reason?: string } {
  return exit ? { exitCode: exitCodeOf(exit), reason: standardReasonsOf(exit, node).reason } : {};
}

function finalResultOf({ state }: JobRecord): ReturnType<typeof resultOf> {
  const attempt = state.attempts.at(-1);
  // A job that is stopped between attempts did not end as its last attempt did.
  if (!attempt || !state.ending || attempt.stoppedAtMs !== state.stoppedAtMs) return {};
  const result = resultOf(attempt);
  // A stopped job may exit with 0, and clients take that for success.
  return state.status === "FAILED" && result.exitCode === 0 ? {} : result;
}

function commonFieldsOf(job: StoredJob, engine: Engine, region: string): object {
  const { header, state, index } = job;
  const id = idOf(job);
  const queue = engine.config.JobQueue.get(header.queue);
  const parent = header.array && state.children && { size: sizeOf(header.array), statusSummary: state.children };
  const stopKind = state.stop?.kind;
  return {
    jobArn: arnOf(region, "job", id),
    jobId: id,
    jobName: header.name,
    jobDefinition: arnOf(region, "job-definition", job.definition ?? `${NO_DEFINITION}:0`),
    shareIdentifier: queue?.spec.schedulingPolicy === undefined ? undefined : header.share,
    status: state.status,
    statusReason: statusReasonOf(job, engine),
    createdAt: header.createdAtMs,
    startedAt: state.startedAtMs,
    stoppedAt: state.stoppedAtMs,
    arrayProperties: index === undefined ? parent : { index },
    isCancelled: stopKind === "cancelled" || stopKind === "waitedTooLong" || undefined,
    isTerminated: stopKind === "terminated" || undefined,
  };
}

export function summaryOf(job: StoredJob, engine: Engine, region: string): object {
  const attempt = job.state.attempts.at(-1);
  return {
    ...commonFieldsOf(job, engine, region),
    scheduledAt: attempt?.placedAtMs,
    capacityUsage: attempt && [{ capacityUnit: "VCPU", quantity: attempt.resources.cpuMillis / 1000 }],
    container: job.state.ending && attempt && finalResultOf(job),
  };
}

/** Only those that have ended, as on AWS. */
function attemptsOf(job: JobRecord, spec: JobSpec): object[] {
  const { attempts, stop, stoppedAtMs } = job.state;
  return attempts.flatMap((attempt, at) => {
    if (!attempt.exit) return [];
    const ending = stop && attempt.stoppedAtMs === stoppedAtMs ? stop : attempt.exit;
    return {
      container: { ...resultOf(attempt), logStreamName: logStreamOf(spec, { jobId: idOf(job), attempt: at + 1 }) },
      startedAt: attempt.startedAtMs,
      stoppedAt: attempt.stoppedAtMs,
      statusReason: standardReasonsOf(ending, attempt.node).statusReason,
    };
  });
}

/** A child names the very jobs that it waits for. */
function dependenciesOf({ header, index }: JobRecord): object[] {
  return (header.after ?? []).flatMap(({ job, type }) => {
    if (index === undefined || type === undefined) return { jobId: job, type };
    if (type === "N_TO_N") return { jobId: `${job}:${index}`, type };
    const earlier = header.array?.ranges.findLast(([first]) => first < index);
    return earlier ? { jobId: `${header.id}:${Math.min(earlier[1], index - 1)}`, type } : [];
  });
}

export function detailOf(job: StoredJob, spec: JobSpec, engine: Engine, region: string): object {
  const { header, state } = job;
  const { containerProperties, ...settings } = describeSpec(spec);
  const { cpuMillis, memoryBytes } = shapeOf(spec);
  const hasLog = state.status === "RUNNING" || (state.ending !== undefined && state.attempts.length > 0);
  return {
    ...commonFieldsOf(job, engine, region),
    ...settings,
    jobQueue: arnOf(region, "job-queue", header.queue),
    schedulingPriority: header.priority,
    dependsOn: dependenciesOf(job),
    attempts: attemptsOf(job, spec),
    container: {
      ...containerProperties,
      vcpus: cpuMillis && cpuMillis % 1000 === 0 ? cpuMillis / 1000 : undefined,
      memory: memoryBytes && mebibytesOf(memoryBytes),
      secrets: [],
      networkInterfaces: [],
      logStreamName: hasLog ? logStreamOf(spec, { jobId: idOf(job), attempt: state.attempts.length }) : undefined,
      ...finalResultOf(job),
    },
    tags: job.labels,
  };
}
