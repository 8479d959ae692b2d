import { posix } from "node:path";
import { definitionToRun } from "../../../admission/definitions.ts";
import type { Catalog } from "../../../model/config/catalog.ts";
import type { DefinitionRevision } from "../../../model/config/job-definition.ts";
import { splitId } from "../../../model/job.ts";
import type { JobRequest } from "../../../model/job-request.ts";
import { HOST_IMAGE } from "../../../model/job-spec.ts";
import { quote, Refusal } from "../../../model/refusal.ts";
import { submitJob } from "../../service/submit-job.ts";
import { arnOf, nameIn } from "../arn.ts";
import { echoIn, jobEcho, withEcho } from "../echo.ts";
import { requiredAmount, sharedSettingsOf } from "../job-settings.ts";
import { type Call, operation } from "../operation.ts";
import { type SubmitRequest, submitRequest } from "../schemas/job.ts";
import { definitionBodyOf } from "../views/definition.ts";
import { inAwsTerms } from "../wire-paths.ts";

const WHOLE_ID_LENGTH = 36;

function dependenciesOf({ dependsOn }: SubmitRequest): JobRequest["after"] {
  return dependsOn?.flatMap(({ jobId, type }, at) => {
    const job = jobId === undefined ? undefined : nameIn(jobId, "job", ["dependsOn", at, "jobId"]);
    if (job !== undefined && splitId(job).root.length !== WHOLE_ID_LENGTH) {
      throw Refusal.invalid(["dependsOn", at, "jobId"], `job ${quote(job)} does not exist`);
    }
    if (type === "SEQUENTIAL" && job !== undefined) {
      throw Refusal.invalid(["dependsOn", at, "jobId"], "cannot be given with the type SEQUENTIAL");
    }
    return { job, type };
  });
}

function idempotencyKeyOf(invocationId: string | undefined): string | undefined {
  if (!invocationId) return undefined;
  if (/^[!-~]{1,128}$/.test(invocationId)) return `aws:${invocationId}`;
  throw Refusal.invalid(["amz-sdk-invocation-id"], "must be 1 to 128 printable ASCII characters");
}

function requestOf({ body, invocationId }: Call<SubmitRequest>): JobRequest {
  const { containerOverrides = {}, retryStrategy } = body;
  const settings = sharedSettingsOf(body, containerOverrides, ["containerOverrides"]);
  const env = containerOverrides.environment;
  return {
    name: body.jobName,
    ...settings,
    // A strategy replaces the definition's whole, its rules included.
    retryRules: settings.retryRules ?? (retryStrategy?.attempts === undefined ? undefined : []),
    queue: nameIn(body.jobQueue, "job-queue", ["jobQueue"]),
    definition: nameIn(body.jobDefinition, "job-definition", ["jobDefinition"]),
    share: body.shareIdentifier?.replace(/\*$/, ""),
    priority: body.schedulingPriorityOverride,
    array: body.arrayProperties?.size,
    after: dependenciesOf(body),
    labels: body.tags,
    template: env?.length ? { spec: { containers: [{ env }] } } : undefined,
    idempotencyKey: idempotencyKeyOf(invocationId),
  };
}

/** A plain process sees the machine's files as they are, so a mount that moves them would be lost. */
function checkMountsSurvive({ spec }: DefinitionRevision, ignoreImages: boolean): void {
  const { containers: [container] = [], volumes = [] } = spec.template?.spec ?? {};
  const isHost = (spec.image ?? container?.image ?? HOST_IMAGE) === HOST_IMAGE;
  if (!ignoreImages && !isHost) return;
  const lost = (what: string): Refusal =>
    Refusal.invalid(["jobDefinition"], `its ${what} cannot be honoured: the job would run as a plain process`);
  // With --ignore-images, the admin has chosen to do without a container's protections.
  if (isHost && container?.securityContext?.readOnlyRootFilesystem) throw lost("readonlyRootFilesystem");
  for (const { name, mountPath, readOnly } of container?.volumeMounts ?? []) {
    const { hostPath, emptyDir } = volumes.find((volume) => volume.name === name) ?? {};
    const sameOnHost = hostPath
      ? posix.resolve(hostPath.path) === posix.resolve(mountPath)
      : emptyDir?.medium === "Memory" && mountPath === "/dev/shm";
    if (!sameOnHost) throw lost(`mountPoints or tmpfs entry for ${mountPath}`);
    if (isHost && readOnly) throw lost(`readOnly mount of ${mountPath}`);
  }
}

/** As on AWS, the old vcpus and memory overrides lose to a definition's resourceRequirements. */
function withoutOutrankedAmounts(
  call: Call<SubmitRequest>,
  request: JobRequest,
  definition: DefinitionRevision,
): JobRequest {
  const overrides = call.body.containerOverrides ?? {};
  const outranked = (legacy: "vcpus" | "memory", type: string): boolean => {
    if (overrides[legacy] === undefined || requiredAmount(overrides, type) !== undefined) return false;
    if (requiredAmount(definitionBodyOf(definition).containerProperties, type) === undefined) return false;
    call.warn([`containerOverrides.${legacy} is ignored: the definition has resourceRequirements`]);
    return true;
  };
  const cpus = outranked("vcpus", "VCPU") ? undefined : request.cpus;
  return { ...request, cpus, memory: outranked("memory", "MEMORY") ? undefined : request.memory };
}

function withOwnEcho(body: SubmitRequest, request: JobRequest, { spec }: DefinitionRevision): JobRequest {
  const instanceType = body.containerOverrides?.instanceType;
  if (body.propagateTags === undefined && instanceType === undefined) return request;
  const inherited = echoIn(spec.template?.metadata?.annotations, jobEcho) ?? {};
  const annotations = withEcho(undefined, {
    ...inherited,
    propagateTags: body.propagateTags ?? inherited.propagateTags,
    container: instanceType === undefined ? inherited.container : { ...inherited.container, instanceType },
  });
  return { ...request, template: { ...request.template, metadata: { annotations } } };
}

function complete(call: Call<SubmitRequest>, request: JobRequest, catalog: Catalog): JobRequest {
  const queue = catalog.JobQueue.get(request.queue ?? "");
  if (!queue) return request;
  if (request.share !== undefined && queue.spec.schedulingPolicy === undefined) {
    throw Refusal.invalid(["shareIdentifier"], `cannot be given for ${request.queue}, which is a FIFO queue`);
  }
  const definition = definitionToRun(catalog, request.definition ?? "", call.actor);
  checkMountsSurvive(definition, call.services.host.ignoreImages);
  return withOwnEcho(call.body, withoutOutrankedAmounts(call, request, definition), definition);
}

export const submit = operation("SubmitJob", submitRequest, async (call) => {
  const { services, actor, region, body } = call;
  const application = { actor, request: requestOf(call) };
  const { id, warnings } = await inAwsTerms("containerOverrides", () =>
    submitJob(services, application, (request, catalog) => complete(call, request, catalog)),
  );
  call.warn(warnings);
  return { jobArn: arnOf(region, "job", id), jobName: body.jobName, jobId: id };
});
