import { z } from "zod";
import { affinitySchema } from "./affinity.ts";
import {
  absolutePath,
  annotations,
  byteAmount,
  fields,
  labels,
  nodeSelector,
  oneOf,
  processText,
  resourceAmounts,
  resourceName,
  variableName,
} from "./schema.ts";
import { tolerationsSchema } from "./taints.ts";

const MOST_ARGUMENTS = 10_000;
export const MOST_VARIABLES = 2000;
const MOST_VOLUMES = 64;

export const argumentList = z.array(processText).max(MOST_ARGUMENTS);

export const imageName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.:/@-]{0,511}$/, 'must be "host" or an image such as docker.io/library/alpine:3');

const unixId = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);
const capabilityList = z.array(z.string().regex(/^[A-Z_]{1,32}$/, "must be a capability such as SYS_PTRACE")).max(64);

const container = fields({
  name: resourceName.optional(),
  image: imageName.optional(),
  imagePullPolicy: oneOf(["Always", "IfNotPresent", "Never"]).optional(),
  command: argumentList.optional(),
  args: argumentList.optional(),
  workingDir: absolutePath.optional(),
  env: z
    .array(fields({ name: variableName, value: processText.optional() }))
    .max(MOST_VARIABLES)
    .optional(),
  resources: fields({ requests: resourceAmounts.optional(), limits: resourceAmounts.optional() }).optional(),
  volumeMounts: z
    .array(fields({ name: resourceName, mountPath: absolutePath, readOnly: z.boolean().optional() }))
    .max(MOST_VOLUMES)
    .optional(),
  securityContext: fields({
    runAsUser: unixId.optional(),
    runAsGroup: unixId.optional(),
    privileged: z.boolean().optional(),
    readOnlyRootFilesystem: z.boolean().optional(),
    capabilities: fields({ add: capabilityList.optional(), drop: capabilityList.optional() }).optional(),
  }).optional(),
});

const volume = fields({
  name: resourceName,
  hostPath: fields({ path: absolutePath }).optional(),
  emptyDir: fields({ medium: oneOf(["", "Memory"]).optional(), sizeLimit: byteAmount.optional() }).optional(),
}).refine(
  ({ hostPath, emptyDir }) => (hostPath === undefined) !== (emptyDir === undefined),
  "needs either hostPath or emptyDir",
);

/** The part of a Kubernetes Pod that Fairlead honours. */
export const podTemplateSchema = fields({
  metadata: fields({ labels: labels.optional(), annotations: annotations.optional() }).optional(),
  spec: fields({
    containers: z.array(container).max(1, "a job has one container").optional(),
    volumes: z.array(volume).max(MOST_VOLUMES).optional(),
    nodeSelector: nodeSelector.optional(),
    affinity: affinitySchema.optional(),
    tolerations: tolerationsSchema.optional(),
    hostNetwork: z.boolean().optional(),
    terminationGracePeriodSeconds: z.int().min(0).max(3600).optional(),
    restartPolicy: z.literal("Never", "must be Never; use the job's retries instead").optional(),
  }).optional(),
});

export type PodTemplate = z.output<typeof podTemplateSchema>;
export type Container = z.output<typeof container>;
export type Volume = z.output<typeof volume>;
