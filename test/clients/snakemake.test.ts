// The calls of Snakemake's AWS Batch executor, and what it reads from the replies.
import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import type { Boto3 } from "../support/aws-boto3.ts";
import { createQueue, logLines, ROLE, resources, sharedBoto3, sharedServer, shell } from "../support/aws-fixtures.ts";

let aws: Boto3;
let jobQueue: string;
sharedBoto3(sharedServer(), async (boto3) => {
  aws = boto3;
  const { arn } = await aws.batch("CreateSchedulingPolicy", { name: "teams", fairsharePolicy: {} });
  jobQueue = (await createQueue(aws, "snakemake", {}, { schedulingPolicyArn: arn })).jobQueueArn;
});

/** One definition for each job. It sends no share and no priority, which AWS's fair-share queues would refuse. */
async function submitRule(script: string) {
  const suffix = `align_reads-${randomUUID()}`;
  const { jobDefinitionName, jobDefinitionArn, revision } = await aws.batch("RegisterJobDefinition", {
    jobDefinitionName: `snakejob-def-${suffix}`,
    type: "container",
    containerProperties: {
      image: "snakemake/snakemake:v9.0.0",
      command: shell(script),
      environment: [{ name: "SNAKEMAKE_STORAGE_S3_REGION", value: "eu-west-1" }],
      jobRoleArn: ROLE,
      privileged: true,
      resourceRequirements: resources(1, 2048),
    },
    timeout: { attemptDurationSeconds: 300 },
    tags: {},
    platformCapabilities: ["EC2"],
  });
  const jobDefinition = `${jobDefinitionName}:${revision}`;
  const { jobId } = await aws.batch("SubmitJob", { jobName: `snakejob-${suffix}`, jobQueue, jobDefinition });
  return { jobId, jobDefinitionArn };
}

test("the platform is read from the queue's first environment", async () => {
  const { jobQueues } = await aws.batch("DescribeJobQueues", { jobQueues: [jobQueue] });
  const computeEnvironments = [jobQueues[0].computeEnvironmentOrder[0].computeEnvironment];
  expect(await aws.batch("DescribeComputeEnvironments", { computeEnvironments })).toMatchObject({
    computeEnvironments: [{ computeResources: { type: "EC2" } }],
  });
});

test("a privileged job with no share runs on a fair-share queue, and is cleaned up after its end", async () => {
  const { jobId, jobDefinitionArn } = await submitRule("echo $SNAKEMAKE_STORAGE_S3_REGION");
  const job = await aws.reaches(jobId, "SUCCEEDED");
  expect(job).toMatchObject({
    jobDefinition: jobDefinitionArn,
    container: { exitCode: 0, privileged: true, jobRoleArn: ROLE },
    timeout: { attemptDurationSeconds: 300 },
  });
  expect(await logLines(aws, job.container.logStreamName)).toEqual(["eu-west-1"]);

  await aws.batch("TerminateJob", { jobId, reason: "terminated by snakemake" });
  await aws.batch("DeregisterJobDefinition", { jobDefinition: job.jobDefinition });
  expect((await aws.job(jobId)).status).toBe("SUCCEEDED");
  expect(await aws.batch("DescribeJobDefinitions", { jobDefinitions: [jobDefinitionArn] })).toMatchObject({
    jobDefinitions: [{ status: "INACTIVE" }],
  });
});

test("a failed rule has its exit code and a reason", async () => {
  const { jobId } = await submitRule("exit 3");
  expect(await aws.reaches(jobId, "FAILED")).toMatchObject({
    statusReason: "Essential container in task exited",
    container: { exitCode: 3 },
  });
});

test("an interrupted workflow terminates its running job and deregisters the definition", async () => {
  const { jobId, jobDefinitionArn } = await submitRule("sleep 600");
  await aws.reaches(jobId, "RUNNING");
  await aws.batch("TerminateJob", { jobId, reason: "terminated by snakemake" });
  await aws.batch("DeregisterJobDefinition", { jobDefinition: jobDefinitionArn });
  expect((await aws.reaches(jobId, "FAILED")).statusReason).toBe("terminated by snakemake");
});
