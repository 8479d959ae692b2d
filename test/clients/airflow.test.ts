// The calls of Airflow's BatchOperator, and what it reads from the replies.
import { expect, test } from "vitest";
import type { Boto3 } from "../support/aws-boto3.ts";
import { createQueue, registerDefinition, sharedBoto3, sharedServer, shell } from "../support/aws-fixtures.ts";

let aws: Boto3;
sharedBoto3(sharedServer(), async (boto3) => {
  aws = boto3;
  await createQueue(aws, "airflow");
  await registerDefinition(aws, "task");
});

/** The operator sends its empty defaults, though the model wants at least one tag. */
async function submit(script: string, settings: object = {}): Promise<string> {
  const { jobId } = await aws.batch("SubmitJob", {
    jobName: "dag-task",
    jobQueue: "airflow",
    jobDefinition: "task",
    containerOverrides: { command: shell(script) },
    parameters: {},
    tags: {},
    ...settings,
  });
  return jobId;
}

test("a task's log is found through its container, and read until the token repeats", async () => {
  const jobId = await submit("seq 5", { arrayProperties: {}, retryStrategy: { attempts: 1 } });
  const job = await aws.reaches(jobId, "SUCCEEDED");
  expect(job.jobId).toBe(jobId);
  expect(job.nodeProperties).toBeUndefined();
  expect(job.container.logConfiguration?.logDriver ?? "awslogs").toBe("awslogs");

  const stream = { logStreamName: job.container.logStreamName, startTime: 0, startFromHead: true, limit: 2 };
  const pages = [];
  for (let nextToken: string | undefined; pages.length < 10; ) {
    const { events, nextForwardToken } = await aws.logs("GetLogEvents", { ...stream, nextToken });
    pages.push(events.map(({ message }: { message: string }) => message));
    if (nextForwardToken === nextToken) break;
    nextToken = nextForwardToken;
  }
  expect(pages).toEqual([["1", "2"], ["3", "4"], ["5"], []]);
});

test("a waiting job and an array have a container too, without which the log lookup raises", async () => {
  const running = await submit("sleep 600");
  const waiting = await aws.job(await submit("true", { dependsOn: [{ jobId: running }] }));
  const array = await aws.reaches(await submit("true", { arrayProperties: { size: 2 } }), "SUCCEEDED");
  for (const { container } of [waiting, array]) {
    expect(container).toMatchObject({ image: "busybox" });
    expect(container.logStreamName).toBeUndefined();
  }
});

test("a log that does not exist yet raises the error that the log fetcher waits out", async () => {
  const stream = { logGroupName: "/aws/batch/job", logStreamName: "task/default/0123456789abcdef0123456789abcdef" };
  expect(await aws.refusal("logs", "GetLogEvents", stream)).toMatchObject({ code: "ResourceNotFoundException" });
});

test("killing the task terminates its job", async () => {
  const jobId = await submit("sleep 600", { retryStrategy: { attempts: 3 } });
  await aws.reaches(jobId, "RUNNING");
  await aws.batch("TerminateJob", { jobId, reason: "Task killed by the user" });
  expect(await aws.reaches(jobId, "FAILED")).toMatchObject({
    statusReason: "Task killed by the user",
    isTerminated: true,
    attempts: [{}],
  });
});
