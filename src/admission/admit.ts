import { parseArrayPlan } from "../model/array-plan.ts";
import { type Catalog, describeMissing } from "../model/config/catalog.ts";
import { DEFAULT_QUEUE, type JobQueue } from "../model/config/job-queue.ts";
import { formatDuration, parseDurationMs } from "../model/duration.ts";
import type { Dependency, Submission } from "../model/job.ts";
import type { JobRequest } from "../model/job-request.ts";
import { commandLineOf, containerOf, HOST_IMAGE, type JobSpec } from "../model/job-spec.ts";
import { type Actor, defaultShareOf, ownsShare } from "../model/key.ts";
import { Refusal } from "../model/refusal.ts";
import { checkQueuesNamed } from "./check-placement.ts";
import { checkSize } from "./check-size.ts";
import { checkConsistent, checkHasCommand, ignoredSettings } from "./check-spec.ts";
import { composeSpec, EMPTY_SPEC, withContainer } from "./compose-spec.ts";
import { confine, type Member } from "./confine.ts";
import { definitionToRun } from "./definitions.ts";
import { checkParameters, fillParameters } from "./parameters.ts";

/** What the server that would run the job can do. */
export interface HostAbilities {
  readonly canSwitchUser: boolean;
  readonly ignoreImages: boolean;
}

export interface Application {
  readonly actor: Actor;
  readonly request: JobRequest;
  /** The request's dependencies, with whole ids. */
  readonly after?: readonly Dependency[];
  /** For a rerun: the spec that the request is laid over. */
  readonly original?: JobSpec;
  /** From whatever put the request together. */
  readonly warnings?: readonly string[];
}

export interface Admitted {
  readonly submission: Submission;
  readonly warnings: string[];
}

interface Base {
  readonly spec: JobSpec;
  readonly priority?: number;
  /** The member who wrote it, if one did. */
  readonly author?: Member;
}

export function shareOf({ actor, request }: Application): string {
  const share = request.share ?? defaultShareOf(actor);
  if (ownsShare(actor, share)) return share;
  throw new Refusal("forbidden", `the key ${actor.name} may submit to ${actor.shares.join(", ")}, not to ${share}`);
}

function queueOf({ queue: name = DEFAULT_QUEUE }: JobRequest, catalog: Catalog): JobQueue {
  const queue = catalog.JobQueue.get(name);
  if (!queue) throw Refusal.invalid(["queue"], describeMissing("JobQueue", name, catalog.JobQueue.keys()));
  if (queue.spec.state === "DISABLED") throw new Refusal("conflict", `JobQueue ${name} is disabled and takes no jobs`);
  return queue;
}

/** A first run's spec without what admission worked out for it. */
function asSubmitted({ unfilled, timeoutIsDefault, ...spec }: JobSpec): JobSpec {
  return { ...withContainer(spec, unfilled ?? {}), timeoutMs: timeoutIsDefault ? undefined : spec.timeoutMs };
}

function baseOf({ actor, request, original }: Application, catalog: Catalog): Base {
  const firstRunner =
    original?.account === undefined ? undefined : { key: "of the first run", account: original.account };
  const under = original ? asSubmitted(original) : EMPTY_SPEC;
  if (request.definition === undefined) return { spec: under, author: firstRunner };
  const { metadata, spec, status } = definitionToRun(catalog, request.definition, actor);
  return {
    spec: { ...composeSpec(under, spec), definition: { name: metadata.name, revision: status.revision } },
    priority: spec.priority,
    author: status.author ?? firstRunner,
  };
}

function timeoutIn({ metadata, spec }: JobQueue, statedMs: number | undefined): number | undefined {
  const [defaultMs, mostMs] = [spec.defaultTimeout, spec.maxTimeout].map((limit) =>
    limit === undefined ? undefined : parseDurationMs(limit),
  );
  if (statedMs === undefined) return defaultMs ?? mostMs;
  if (mostMs === undefined || statedMs <= mostMs) return statedMs;
  const most = `${formatDuration(mostMs)}, the maximum of JobQueue ${metadata.name}`;
  throw Refusal.invalid(["timeout"], `${formatDuration(statedMs)} is over ${most}`);
}

function defaultNameOf(spec: JobSpec): string {
  const program = commandLineOf(spec)[0] ?? containerOf(spec).image;
  const lastPart = program.slice(program.lastIndexOf("/") + 1);
  return spec.definition?.name ?? (lastPart.replace(/[^\w.-]+/g, "-").slice(0, 128) || "job");
}

/** Turns a request into the job that will be scheduled and run, or refuses it. */
export function admit(application: Application, catalog: Catalog, host: HostAbilities): Admitted {
  const { actor, request, after, original } = application;
  const share = shareOf(application);
  const queue = queueOf(request, catalog);
  const base = baseOf(application, catalog);

  let spec = composeSpec(base.spec, request);
  // The Pod has the job's labels too, for other jobs' affinities to select.
  if (request.labels) spec = composeSpec(spec, { template: { metadata: { labels: request.labels } } });
  const warnings = [...(application.warnings ?? []), ...checkParameters(spec, Object.keys(request.parameters ?? {}))];
  const timeoutMs = timeoutIn(queue, spec.timeoutMs);
  spec = fillParameters(spec);
  if (timeoutMs !== spec.timeoutMs) spec = { ...spec, timeoutMs, timeoutIsDefault: true };
  checkHasCommand(spec);
  checkConsistent(spec);
  checkQueuesNamed(spec, catalog);

  // What a member wrote stays confined when an admin submits it, or a member could wait for that to become root.
  const member = actor.admin ? base.author : { key: actor.name, account: actor.user };
  if (member) spec = confine(spec, member, queue, catalog, host.canSwitchUser);
  else if (containerOf(spec).securityContext?.runAsUser === undefined)
    spec = { ...spec, user: spec.user ?? actor.user };

  const runsAsProcess = host.ignoreImages || containerOf(spec).image === HOST_IMAGE;
  const submitter = runsAsProcess ? request.submitter : undefined;
  spec = withContainer(spec, { workingDir: containerOf(spec).workingDir ?? submitter?.directory });
  // An admin's environment is not handed to a member's code.
  const environment =
    actor.admin && member && original?.account !== member.account ? undefined : submitter?.environment;
  checkSize(spec, environment);

  const priority = request.priority ?? base.priority ?? 0;
  if (priority > 0 && queue.spec.schedulingPolicy === undefined) {
    warnings.push(`the priority is ignored: JobQueue ${queue.metadata.name} is first in, first out`);
  }
  if (actor.admin && member) warnings.push(`a member wrote this job, so it runs as the Unix user ${member.account}`);
  warnings.push(...ignoredSettings(spec, runsAsProcess));

  const submission = {
    name: request.name ?? defaultNameOf(spec),
    queue: queue.metadata.name,
    share,
    priority,
    submittedBy: { accessKeyId: actor.accessKeyId, name: actor.name },
    after: after?.length ? after : undefined,
    array: request.array === undefined ? undefined : parseArrayPlan(request.array),
    labels: request.labels ?? {},
    spec,
    environment,
  };
  return { submission, warnings };
}
