// From Fairlead's fields to AWS's.
import { shapeOf } from "../../../model/job-shape.ts";
import { commandLineOf, containerOf, type JobSpec } from "../../../model/job-spec.ts";
import { formatMillis, parseBytes } from "../../../model/quantity.ts";
import { jobEchoOf } from "../echo.ts";
import { SHARED_MEMORY_PATH } from "../job-settings.ts";
import type { ContainerProperties } from "../schemas/container.ts";
import type { DefinitionBody } from "../schemas/job.ts";

export const mebibytesOf = (bytes: number): number => Math.ceil(bytes / 2 ** 20);

function requirementsOf(spec: JobSpec): ContainerProperties["resourceRequirements"] {
  const { cpuMillis, memoryBytes, gpuMillis } = shapeOf(spec);
  return [
    ...(cpuMillis ? [{ type: "VCPU" as const, value: formatMillis(cpuMillis) }] : []),
    ...(memoryBytes ? [{ type: "MEMORY" as const, value: String(mebibytesOf(memoryBytes)) }] : []),
    ...(gpuMillis ? [{ type: "GPU" as const, value: formatMillis(gpuMillis) }] : []),
  ];
}

function storageOf(spec: JobSpec): Pick<ContainerProperties, "volumes" | "mountPoints" | "linuxParameters"> {
  const { volumes = [] } = spec.template.spec;
  const { volumeMounts = [] } = containerOf(spec);
  const sizes = new Map(
    volumes.flatMap(({ name, emptyDir }) =>
      emptyDir?.medium === "Memory" && emptyDir.sizeLimit ? [[name, mebibytesOf(parseBytes(emptyDir.sizeLimit))]] : [],
    ),
  );
  const inMemory = volumeMounts.flatMap(({ name, mountPath }) => {
    const size = sizes.get(name);
    return size ? [{ containerPath: mountPath, size }] : [];
  });
  const linuxParameters = {
    sharedMemorySize: inMemory.find(({ containerPath }) => containerPath === SHARED_MEMORY_PATH)?.size,
    tmpfs: inMemory.filter(({ containerPath }) => containerPath !== SHARED_MEMORY_PATH),
  };
  return {
    volumes: volumes
      .filter(({ name }) => !sizes.has(name))
      .map(({ name, hostPath }) => ({ name, host: hostPath && { sourcePath: hostPath.path } })),
    mountPoints: volumeMounts
      .filter(({ name }) => !sizes.has(name))
      .map(({ name, mountPath, readOnly }) => ({ sourceVolume: name, containerPath: mountPath, readOnly })),
    linuxParameters: inMemory.length > 0 ? linuxParameters : undefined,
  };
}

/** What a job and a definition both show of a spec. */
export function describeSpec(spec: JobSpec): Omit<DefinitionBody, "type"> {
  const { container: echoed, ...echo } = jobEchoOf(spec);
  const { image, env = [], securityContext } = containerOf(spec);
  const hasRetries = spec.retries !== undefined || spec.retryRules !== undefined;
  return {
    ...echo,
    parameters: spec.parameters ?? {},
    retryStrategy: hasRetries
      ? { attempts: (spec.retries ?? 0) + 1, evaluateOnExit: [...(spec.retryRules ?? [])] }
      : undefined,
    timeout: spec.timeoutMs === undefined ? undefined : { attemptDurationSeconds: Math.ceil(spec.timeoutMs / 1000) },
    containerProperties: {
      image,
      command: commandLineOf(spec),
      environment: env,
      resourceRequirements: requirementsOf(spec),
      ...storageOf(spec),
      ulimits: (spec.ulimits ?? []).map(({ name, soft, hard }) => ({ name, softLimit: soft, hardLimit: hard })),
      user: spec.user,
      privileged: securityContext?.privileged,
      readonlyRootFilesystem: securityContext?.readOnlyRootFilesystem,
      ...echoed,
    },
  };
}
