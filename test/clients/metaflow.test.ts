// The calls of Metaflow's @batch decorator, and what it reads from the replies.
import { expect, test } from "vitest";
import type { Boto3 } from "../support/aws-boto3.ts";
import { createQueue, logLines, ROLE, resources, sharedBoto3, sharedServer, shell } from "../support/aws-fixtures.ts";

const DEFINITION = `metaflow_${"5e".repeat(28)}`;
const parameters = {
  "metaflow.user": "ada",
  "metaflow.flow_name": "TrainFlow",
  "metaflow.run_id": "17",
  "metaflow.step_name": "start",
  "metaflow.retry_count": "0",
};

let aws: Boto3;
sharedBoto3(sharedServer(), async (boto3) => {
  aws = boto3;
  await createQueue(aws, "metaflow", { type: "SPOT" });
});

async function findOrRegister(): Promise<string> {
  const query = { jobDefinitionName: DEFINITION, status: "ACTIVE" };
  const [found] = (await aws.batch("DescribeJobDefinitions", query)).jobDefinitions;
  if (found) return found.jobDefinitionArn;
  const registered = await aws.batch("RegisterJobDefinition", {
    jobDefinitionName: DEFINITION,
    type: "container",
    propagateTags: true,
    containerProperties: {
      image: "python:3.12",
      jobRoleArn: ROLE,
      command: ["echo", "hello world"],
      resourceRequirements: resources(1, 4096),
      linuxParameters: {},
    },
  });
  return registered.jobDefinitionArn;
}

async function submitStep(jobQueue: string, script: string): Promise<string> {
  const { jobId } = await aws.batch("SubmitJob", {
    jobName: "ada-TrainFlow-17-start-1-0",
    jobQueue,
    jobDefinition: await findOrRegister(),
    containerOverrides: {
      command: shell(script),
      resourceRequirements: resources(2, 512),
      environment: [
        { name: "AWS_DEFAULT_REGION", value: "us-east-1" },
        { name: "METAFLOW_USER", value: "ada" },
      ],
    },
    timeout: { attemptDurationSeconds: 5 * 24 * 3600 },
    retryStrategy: { attempts: 1 },
    parameters,
    tags: { app: "metaflow", "metaflow.flow_name": "TrainFlow" },
  });
  return jobId;
}

test.each([
  ["metaflow", "SPOT"],
  ["default", "EC2"],
])("the first environment of the queue %s has a computeResources.type", async (queue, type) => {
  const { jobQueues } = await aws.batch("DescribeJobQueues", { jobQueues: [queue] });
  const computeEnvironments = [jobQueues[0].computeEnvironmentOrder[0].computeEnvironment];
  const described = await aws.batch("DescribeComputeEnvironments", { computeEnvironments });
  expect(described.computeEnvironments[0].computeResources.type).toBe(type);
});

test("a definition is registered once, and found by name from then on", async () => {
  const arn = await findOrRegister();
  expect(arn).toMatch(/:1$/);
  expect(await findOrRegister()).toBe(arn);
});

test.each([
  ["metaflow", "metaflow"],
  ["default", "local"],
])("a step on the queue %s sees the four variables that it records", async (queue, environment) => {
  const names = ["JOB_ID", "JOB_ATTEMPT", "JQ_NAME", "CE_NAME"].map((name) => `AWS_BATCH_${name}`);
  const jobId = await submitStep(queue, `printenv ${names.join(" ")} METAFLOW_USER`);
  const job = await aws.reaches(jobId, "SUCCEEDED");
  expect(await logLines(aws, job.container.logStreamName)).toEqual([jobId, "1", queue, environment, "ada"]);
  expect(job.container.resourceRequirements).toEqual(expect.arrayContaining(resources(2, 512)));
});

test("`batch kill` finds a run's unfinished jobs in every queue by their parameters, and terminates them", async () => {
  const jobId = await submitStep("metaflow", "sleep 600");
  await aws.reaches(jobId, "RUNNING");

  const unfinished = [];
  for (const { jobQueueName, state, status } of await aws.paged("DescribeJobQueues", "jobQueues")) {
    expect([state, status]).toEqual(["ENABLED", "VALID"]);
    for (const jobStatus of ["SUBMITTED", "PENDING", "RUNNABLE", "STARTING", "RUNNING"]) {
      unfinished.push(...(await aws.paged("ListJobs", "jobSummaryList", { jobQueue: jobQueueName, jobStatus })));
    }
  }
  expect(unfinished).toMatchObject([{ jobId, jobName: "ada-TrainFlow-17-start-1-0" }]);
  expect((await aws.job(jobId)).parameters).toEqual(parameters);

  await aws.batch("TerminateJob", { jobId, reason: "Metaflow initiated job termination." });
  expect((await aws.reaches(jobId, "FAILED")).statusReason).toBe("Metaflow initiated job termination.");
});
