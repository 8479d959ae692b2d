import type { Engine } from "../../../engine/engine.ts";
import type { AttemptRef } from "../../../engine/executor.ts";
import { podNameOf } from "../../../executors/kubernetes/pod-names.ts";
import { sizeOf } from "../../../model/array-plan.ts";
import { type Catalog, groupSpecOf } from "../../../model/config/catalog.ts";
import { BLOCKAGE_CODES, standardReasonsOf } from "../../../model/ending-words.ts";
import { templateOf } from "../../../model/group-template.ts";
import { type Attempt, idOf, type JobRecord } from "../../../model/job.ts";
import { needsOf } from "../../../model/job-shape.ts";
import type { JobSpec } from "../../../model/job-spec.ts";
import { clusterOfPool } from "../../../model/node.ts";
import { exitCodeOf } from "../../../model/outcome.ts";
import { blockageOf } from "../../../model/wait-reason.ts";
import { describeWait } from "../../../model/wait-words.ts";
import type { StoredJob } from "../../../store/job-history.ts";
import { arnOf } from "../arn.ts";
import { logStreamOf, NO_DEFINITION } from "../log-stream.ts";
import type { ContainerProperties } from "../schemas/container.ts";
import type { PodProperties } from "../schemas/eks.ts";
import { clusterArnOf } from "./environment.ts";
import { describeSpec, mebibytesOf } from "./spec.ts";

function statusReasonOf(job: JobRecord, engine: Engine): string | undefined {
  const { ending, stop, attempts, children } = job.state;
  // A cancelled array's running children carry on.
  const end = ending ?? (children && stop?.kind === "cancelled" ? undefined : stop);
  if (end) return standardReasonsOf(end, attempts.at(-1)?.node).statusReason;
  const wait = engine.explainer.explain(idOf(job), Date.now());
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
function endedAttemptsOf(job: JobRecord, fieldsOf: (attempt: Attempt, ref: AttemptRef) => object): object[] {
  const { attempts, stop, stoppedAtMs } = job.state;
  return attempts.flatMap((attempt, at) => {
    if (!attempt.exit) return [];
    const ending = stop && attempt.stoppedAtMs === stoppedAtMs ? stop : attempt.exit;
    return {
      ...fieldsOf(attempt, { jobId: idOf(job), attempt: at + 1 }),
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

function latestAttemptOf(job: JobRecord): AttemptRef {
  return { jobId: idOf(job), attempt: job.state.attempts.length };
}

function latestLogStreamOf(job: JobRecord, spec: JobSpec): string | undefined {
  const { status, ending, attempts } = job.state;
  const hasLog = status === "RUNNING" || (ending !== undefined && attempts.length > 0);
  return hasLog ? logStreamOf(spec, latestAttemptOf(job)) : undefined;
}

function ecsDetailOf(job: JobRecord, spec: JobSpec, properties: ContainerProperties | undefined): object {
  const { cpuMillis, memoryBytes } = needsOf(spec);
  return {
    attempts: endedAttemptsOf(job, (attempt, ref) => ({
      container: { ...resultOf(attempt), logStreamName: logStreamOf(spec, ref) },
    })),
    container: {
      ...properties,
      vcpus: cpuMillis && cpuMillis % 1000 === 0 ? cpuMillis / 1000 : undefined,
      memory: memoryBytes && mebibytesOf(memoryBytes),
      networkInterfaces: [],
      logStreamName: latestLogStreamOf(job, spec),
      ...finalResultOf(job),
    },
  };
}

/** An attempt on the server's own machine has no pod. */
function placeOf({ pool, node }: Attempt, ref: AttemptRef): object {
  return { podName: clusterOfPool(pool) === undefined ? undefined : podNameOf(ref), nodeName: node };
}

function clusterOf({ pool, nodeGroup }: Attempt, catalog: Catalog): object {
  const cluster = clusterOfPool(pool);
  if (cluster === undefined) return {};
  const settings = groupSpecOf(catalog, nodeGroup)?.kubernetes;
  return {
    eksClusterArn: clusterArnOf(catalog.NodeGroup.get(nodeGroup), cluster) || undefined,
    podNamespace: settings && templateOf(settings).namespace,
  };
}

function eksDetailOf(job: JobRecord, spec: JobSpec, pod: PodProperties, catalog: Catalog): object {
  const { status, attempts } = job.state;
  // A job that waits for its next attempt is nowhere.
  const current = status === "RUNNABLE" ? undefined : attempts.at(-1);
  const logStreamName = latestLogStreamOf(job, spec);
  return {
    attempts: [],
    eksAttempts: endedAttemptsOf(job, (attempt, ref) => ({
      containers: pod.containers.map(({ name }) => ({ name, ...resultOf(attempt) })),
      ...clusterOf(attempt, catalog),
      ...placeOf(attempt, ref),
    })),
    eksProperties: {
      podProperties: {
        ...pod,
        containers: pod.containers.map((container) => ({ ...container, ...finalResultOf(job) })),
        ...(current && placeOf(current, latestAttemptOf(job))),
      },
    },
    // AWS keeps no logs of pods, so its fields for them have no place for a stream.
    container: logStreamName && { logStreamName, ...finalResultOf(job) },
  };
}

export function detailOf(job: StoredJob, spec: JobSpec, engine: Engine, region: string): object {
  const { containerProperties, eksProperties, ...settings } = describeSpec(spec);
  return {
    ...commonFieldsOf(job, engine, region),
    ...settings,
    jobQueue: arnOf(region, "job-queue", job.header.queue),
    schedulingPriority: job.header.priority,
    dependsOn: dependenciesOf(job),
    ...(eksProperties
      ? eksDetailOf(job, spec, eksProperties.podProperties, engine.config)
      : ecsDetailOf(job, spec, containerProperties)),
    tags: job.labels,
  };
}
