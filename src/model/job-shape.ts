import type { GuardedField } from "./config/node-group.ts";
import { containerOf, type JobPod, type JobSpec } from "./job-spec.ts";
import { parseMemory, parseMillis } from "./quantity.ts";

/** All that scheduling needs of a spec. Jobs of one shape fit in the same places, so they are judged together. */
export interface JobShape {
  /** Absent until placement, where the node group's default applies. */
  readonly cpuMillis?: number;
  readonly memoryBytes?: number;
  readonly gpuMillis: number;
  readonly nodeSelector: readonly (readonly [string, string])[];
  /** Admin-only fields that a member has set, which a node group must allow. */
  readonly guardedFields: readonly GuardedField[];
}

export function guardedFieldsOf({ spec }: JobPod): GuardedField[] {
  const { privileged, capabilities } = spec.containers[0].securityContext ?? {};
  const used: GuardedField[] = [];
  if (capabilities?.add?.length) used.push("capabilities");
  if (spec.hostNetwork) used.push("hostNetwork");
  if (spec.volumes?.some((volume) => volume.hostPath)) used.push("hostPath");
  if (privileged) used.push("privileged");
  return used;
}

export function shapeOf(spec: JobSpec): JobShape {
  const { requests, limits } = containerOf(spec).resources ?? {};
  const asked = { ...limits, ...requests };
  return {
    cpuMillis: asked.cpu === undefined ? undefined : parseMillis(asked.cpu),
    memoryBytes: asked.memory === undefined ? undefined : parseMemory(asked.memory),
    gpuMillis: parseMillis(asked["nvidia.com/gpu"] ?? 0),
    nodeSelector: Object.entries(spec.template.spec.nodeSelector ?? {}).sort(([a], [b]) => (a < b ? -1 : 1)),
    guardedFields: spec.account === undefined ? [] : guardedFieldsOf(spec.template),
  };
}
