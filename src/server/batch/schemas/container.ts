import { z } from "zod";
import { jobSettingsSchema, ulimitName } from "../../../model/job-request.ts";
import { objectName } from "../../../model/kubernetes-names.ts";
import { argumentList, imageName } from "../../../model/pod-schema.ts";
import { absolutePath, arn, fields, oneOf, processText, variableName } from "../../../model/schema.ts";
import { MOST_VARIABLES } from "../../../model/size-limits.ts";
import { innerPath } from "../../../model/volume-schema.ts";
import { integer, orEmpty, refused, text, textMap } from "./wire.ts";

const LEAST_MEMORY_MIB = 4;
const MOST_VCPUS = 1_000_000;
const MOST_MOUNTS = 40;
const MOST_SECRETS = 256;
/** These only restate how a container runtime mounts a tmpfs. */
const DEFAULT_MOUNT_OPTIONS = ["defaults", "rw", "nosuid", "nodev", "relatime"] as const;

const volumeName = z.string().regex(/^[A-Za-z0-9][\w-]{0,127}$/, "must be 1 to 128 letters, digits, - or _");
const vcpus = z.int().min(1).max(MOST_VCPUS);
const memory = integer.min(LEAST_MEMORY_MIB);

const AMOUNTS = {
  VCPU: { test: /^(?=.*[1-9])\d{0,6}(\.\d{1,3}0*)?$/, words: "a number above 0, such as 2 or 0.25" },
  MEMORY: { test: /^([4-9]|[1-9]\d{1,8})(\.0+)?$/, words: `a whole number of MiB, at least ${LEAST_MEMORY_MIB}` },
  GPU: { test: /^\d{1,6}(\.\d{1,3}0*)?$/, words: "a number, such as 1" },
};

const resourceRequirements = z
  .array(fields({ type: oneOf(["GPU", "VCPU", "MEMORY"]), value: z.string().max(32) }))
  .max(3)
  .superRefine((entries, context) => {
    for (const [at, { type, value }] of entries.entries()) {
      const { test, words } = AMOUNTS[type];
      if (!test.test(value)) context.addIssue({ code: "custom", path: [at, "value"], message: `must be ${words}` });
      if (entries.findIndex((other) => other.type === type) === at) continue;
      context.addIssue({ code: "custom", path: [at, "type"], message: `${type} is given twice` });
    }
  });

const ownVariable = variableName.refine(
  (name) => !name.startsWith("AWS_BATCH_"),
  "names under AWS_BATCH_ are reserved",
);

export const environment = z.array(fields({ name: ownVariable, value: processText.optional() })).max(MOST_VARIABLES);

const secrets = z
  .array(
    fields({ name: ownVariable.refine((name) => name !== "__proto__", "cannot be used as a name"), valueFrom: arn }),
  )
  .max(MOST_SECRETS);

const limit = z.int().min(-1);

const linuxParameters = fields({
  sharedMemorySize: integer.optional(),
  tmpfs: z
    .array(
      fields({
        containerPath: absolutePath,
        size: integer.min(1),
        mountOptions: z.array(oneOf(DEFAULT_MOUNT_OPTIONS)).max(16).optional(),
      }),
    )
    .max(16)
    .optional(),
  devices: refused("a job is given no host devices but its GPUs"),
  initProcessEnabled: z.boolean().optional(),
  maxSwap: integer.optional(),
  swappiness: z.int().min(0).max(100).optional(),
});

export const MOUNT_IT_YOURSELF = "mount the file system on the machine, and give its path as host.sourcePath";

const encryption = oneOf(["ENABLED", "DISABLED"]).optional();

export const efsVolumeConfiguration = fields({
  fileSystemId: objectName,
  rootDirectory: text
    .refine((path) => innerPath.safeParse(path.replace(/^\/+/, "")).success, "cannot hold ..")
    .optional(),
  transitEncryption: encryption,
  transitEncryptionPort: integer.optional(),
  authorizationConfig: fields({ accessPointId: orEmpty(objectName), iam: encryption }).optional(),
});

/** The properties that a job's own settings do not say, or not in full. */
export const echoedContainerProperties = fields({
  executionRoleArn: text.optional(),
  instanceType: text.optional(),
  logConfiguration: fields({
    logDriver: oneOf(["json-file", "syslog", "journald", "gelf", "fluentd", "awslogs", "splunk", "awsfirelens"]),
    options: textMap.optional(),
    secretOptions: secrets.optional(),
  }).optional(),
  networkConfiguration: fields({ assignPublicIp: oneOf(["ENABLED", "DISABLED"]).optional() }).optional(),
  fargatePlatformConfiguration: fields({ platformVersion: text.optional() }).optional(),
  enableExecuteCommand: z.boolean().optional(),
  ephemeralStorage: fields({ sizeInGiB: integer }).optional(),
  runtimePlatform: fields({ operatingSystemFamily: text.optional(), cpuArchitecture: text.optional() }).optional(),
  linuxParameters: linuxParameters.optional(),
  repositoryCredentials: fields({ credentialsParameter: text }).optional(),
});

export const containerOverrides = fields({
  vcpus: vcpus.optional(),
  memory: memory.optional(),
  resourceRequirements: resourceRequirements.optional(),
  command: argumentList.optional(),
  environment: environment.optional(),
  instanceType: text.optional(),
});

export const containerProperties = fields({
  ...containerOverrides.shape,
  ...echoedContainerProperties.shape,
  image: imageName,
  volumes: z
    .array(
      fields({
        name: volumeName,
        host: fields({ sourcePath: absolutePath.optional() }).optional(),
        efsVolumeConfiguration: efsVolumeConfiguration.optional(),
        s3filesVolumeConfiguration: refused(MOUNT_IT_YOURSELF),
      }).refine(
        ({ host, efsVolumeConfiguration: efs }) => !host?.sourcePath || !efs,
        "has both host and efsVolumeConfiguration",
      ),
    )
    .max(MOST_MOUNTS)
    .optional(),
  mountPoints: z
    .array(fields({ sourceVolume: volumeName, containerPath: absolutePath, readOnly: z.boolean().optional() }))
    .max(MOST_MOUNTS)
    .optional(),
  readonlyRootFilesystem: z.boolean().optional(),
  privileged: z.boolean().optional(),
  ulimits: z
    .array(fields({ name: ulimitName, softLimit: limit, hardLimit: limit }))
    .max(16)
    .optional(),
  user: jobSettingsSchema.shape.user.or(z.literal("")),
  secrets: secrets.optional(),
  jobRoleArn: orEmpty(arn),
});

export type ContainerOverrides = z.output<typeof containerOverrides>;
export type ContainerProperties = z.output<typeof containerProperties>;
