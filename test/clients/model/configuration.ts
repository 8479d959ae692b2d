import { expect, test } from "vitest";
import { arnOf, ROLE, registerDefinition, resources } from "../../support/aws-fixtures.ts";
import type { Tour } from "./tour.ts";

const tags = { team: "ml", "cost centre": "a/b:c@d" };

const fairsharePolicy = {
  shareDecaySeconds: 0,
  computeReservation: 25,
  shareDistribution: [
    { shareIdentifier: "teamA*", weightFactor: 0.1 },
    { shareIdentifier: "teamB", weightFactor: 0 },
  ],
};

const computeResources = {
  type: "SPOT",
  allocationStrategy: "SPOT_PRICE_CAPACITY_OPTIMIZED",
  minvCpus: 0,
  maxvCpus: 16,
  instanceTypes: ["c5.large"],
  subnets: ["subnet-1"],
  securityGroupIds: ["sg-1"],
  instanceRole: "arn:aws:iam::123456789012:instance-profile/node",
  bidPercentage: 60,
  launchTemplate: { launchTemplateName: "big-disk", version: "$Latest" },
  ec2Configuration: [{ imageType: "ECS_AL2023" }],
  tags: { Name: "worker" },
};

const containerProperties = {
  image: "busybox",
  command: ["echo", "Ref::word"],
  jobRoleArn: ROLE,
  environment: [{ name: "MODE", value: "" }],
  resourceRequirements: [...resources(2, 256), { type: "GPU", value: "1" }],
  volumes: [{ name: "data", host: { sourcePath: "/srv/data" } }],
  mountPoints: [{ sourceVolume: "data", containerPath: "/data", readOnly: true }],
  ulimits: [{ name: "nofile", softLimit: 256, hardLimit: 512 }],
  user: "1000:1000",
  linuxParameters: { sharedMemorySize: 64 },
};

const definition = {
  parameters: { word: "hi" },
  schedulingPriority: 5,
  retryStrategy: { attempts: 3, evaluateOnExit: [{ onStatusReason: "Host EC2*", action: "RETRY" }] },
  timeout: { attemptDurationSeconds: 60 },
  propagateTags: true,
  platformCapabilities: ["EC2"],
  tags,
};

const jobStateTimeLimitActions = [
  { reason: "MISCONFIGURATION:JOB_RESOURCE_REQUIREMENT", state: "RUNNABLE", maxTimeSeconds: 600, action: "CANCEL" },
];

export const configurationTour: Tour = (aws) => {
  test("a policy, an environment and a queue are echoed, updated in part, and deleted in order", async () => {
    const { arn } = await aws().batch("CreateSchedulingPolicy", { name: "full", fairsharePolicy, tags });
    const environment = { computeEnvironmentName: "full", type: "MANAGED", computeResources, serviceRole: ROLE, tags };
    const { computeEnvironmentArn } = await aws().batch("CreateComputeEnvironment", environment);
    const computeEnvironmentOrder = [{ order: 1, computeEnvironment: computeEnvironmentArn }];
    const order = { priority: 3, schedulingPolicyArn: arn, computeEnvironmentOrder };
    const queue = { jobQueueName: "full", ...order, jobStateTimeLimitActions, tags };
    const { jobQueueArn } = await aws().batch("CreateJobQueue", queue);
    expect(arn).toMatch(arnOf("scheduling-policy/full"));
    expect(computeEnvironmentArn).toMatch(arnOf("compute-environment/full"));
    expect(jobQueueArn).toMatch(arnOf("job-queue/full"));

    const described = async () => [
      ...(await aws().batch("DescribeSchedulingPolicies", { arns: [arn] })).schedulingPolicies,
      ...(await aws().batch("DescribeComputeEnvironments", { computeEnvironments: ["full"] })).computeEnvironments,
      ...(await aws().batch("DescribeJobQueues", { jobQueues: [jobQueueArn] })).jobQueues,
    ];
    expect(await described()).toMatchObject([
      { name: "full", fairsharePolicy, tags },
      { ...environment, state: "ENABLED", status: "VALID", statusReason: expect.stringMatching(/local/) },
      { ...queue, state: "ENABLED", status: "VALID" },
    ]);
    expect(await aws().paged("ListSchedulingPolicies", "schedulingPolicies", { maxResults: 1 })).toContainEqual({
      arn,
    });
    expect((await aws().refusal("batch", "DeleteJobQueue", { jobQueue: "full" })).code).toBe("ClientException");

    const changedPolicy = { ...fairsharePolicy, computeReservation: 50 };
    await aws().batch("UpdateSchedulingPolicy", { arn, fairsharePolicy: changedPolicy });
    const shrink = { computeEnvironment: "full", state: "DISABLED", computeResources: { maxvCpus: 8 } };
    await aws().batch("UpdateComputeEnvironment", shrink);
    await aws().batch("UpdateJobQueue", { jobQueue: "full", state: "DISABLED" });
    expect(await described()).toMatchObject([
      { fairsharePolicy: changedPolicy, tags },
      { ...environment, state: "DISABLED", computeResources: { ...computeResources, maxvCpus: 8 } },
      { ...queue, state: "DISABLED" },
    ]);

    await aws().batch("DeleteJobQueue", { jobQueue: "full" });
    await aws().batch("DeleteComputeEnvironment", { computeEnvironment: computeEnvironmentArn });
    await aws().batch("DeleteSchedulingPolicy", { arn });
    expect(await described()).toEqual([]);
  });

  test("an unmanaged environment is described", async () => {
    const environment = { computeEnvironmentName: "unmanaged", type: "UNMANAGED", unmanagedvCpus: 4 };
    await aws().batch("CreateComputeEnvironment", environment);
    expect(await aws().batch("DescribeComputeEnvironments", { computeEnvironments: ["unmanaged"] })).toMatchObject({
      computeEnvironments: [environment],
    });
  });

  test("a definition's revisions are echoed, paged and deregistered", async () => {
    for (const revision of [1, 2]) {
      expect(await registerDefinition(aws(), "full", containerProperties, definition)).toMatchObject({ revision });
    }
    await aws().batch("DeregisterJobDefinition", { jobDefinition: "full:1" });
    const query = { jobDefinitionName: "full", maxResults: 1 };
    const revisions = await aws().paged("DescribeJobDefinitions", "jobDefinitions", query);
    expect(revisions.toSorted((a, b) => a.revision - b.revision)).toMatchObject([
      { ...definition, containerProperties, type: "container", revision: 1, status: "INACTIVE" },
      { ...definition, containerProperties, type: "container", revision: 2, status: "ACTIVE" },
    ]);
  });

  test("a definition and a job are tagged and untagged", async () => {
    const { jobDefinitionArn } = await registerDefinition(aws(), "tagged", {}, { tags });
    const job = { jobName: "tagged", jobQueue: "default", jobDefinition: "tagged", tags };
    for (const resourceArn of [jobDefinitionArn, (await aws().batch("SubmitJob", job)).jobArn]) {
      await aws().batch("TagResource", { resourceArn, tags: { stage: "test", extra: "" } });
      await aws().batch("UntagResource", { resourceArn, tagKeys: ["cost centre", "extra"] });
      expect(await aws().batch("ListTagsForResource", { resourceArn })).toEqual({
        tags: { team: "ml", stage: "test" },
      });
    }
  });
};
