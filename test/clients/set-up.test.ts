// The ways to point a client at the server, besides the `eval` that the other tests use.
import { expect, test } from "vitest";
import { sharedServer } from "../support/aws-fixtures.ts";
import { jsonFromShell, runShell } from "../support/aws-shell.ts";
import { scratchDirectory } from "../support/scratch.ts";

const server = sharedServer();

/** Each prints the ARN of the queue `default` as JSON, or fails. */
const CLIENTS = {
  "the aws CLI": "aws batch describe-job-queues --output json --query 'jobQueues[0].jobQueueArn'",
  boto3: `python -c 'import boto3, json
print(json.dumps(boto3.client("batch").describe_job_queues()["jobQueues"][0]["jobQueueArn"]))'`,
  "the JavaScript SDK": `node -e 'const { Batch } = require("@aws-sdk/client-batch");
new Batch().describeJobQueues().then(({ jobQueues }) => console.log(JSON.stringify(jobQueues[0].jobQueueArn)))'`,
};
const clients = Object.entries(CLIENTS);

const byHand = () => ({
  AWS_ENDPOINT_URL: server.admin.endpoint,
  AWS_ACCESS_KEY_ID: server.admin.accessKeyId,
  AWS_SECRET_ACCESS_KEY: server.admin.secretAccessKey,
  AWS_REGION: "eu-west-2",
  AWS_DEFAULT_REGION: "eu-west-2",
});

test.each(clients)("%s works through the named profile", async (_client, command) => {
  const script = `fairlead env --profile lab; AWS_PROFILE=lab ${command}`;
  expect(await jsonFromShell(server, script, { HOME: scratchDirectory() })).toMatch(/:job-queue\/default$/);
});

test.each(clients)("%s works through the global endpoint, in any region", async (_client, command) => {
  expect(await jsonFromShell(server, command, byHand())).toBe("arn:aws:batch:eu-west-2:000000000000:job-queue/default");
});

test("the global endpoint serves STS and CloudWatch Logs too", async () => {
  await server.finished(await server.submit({ command: ["echo", "hello"] }));
  expect(await jsonFromShell(server, "aws sts get-caller-identity", byHand())).toMatchObject({
    Account: "000000000000",
  });
  const logs = await jsonFromShell(server, "aws logs filter-log-events --log-group-name /aws/batch/job", byHand());
  expect(logs.events).toMatchObject([{ message: "hello" }]);
});

test.each(clients)("%s is told when its secret is wrong", async (_client, command) => {
  const { code, stdout, stderr } = await runShell(server, command, { ...byHand(), AWS_SECRET_ACCESS_KEY: "wrong" });
  expect(code).not.toBe(0);
  expect(stdout).toBe("");
  expect(stderr).toContain("InvalidSignatureException");
});

test("a wrong secret gets a 403 from each service, in that service's error format", async () => {
  const script = 'eval "$(fairlead env)"; AWS_SECRET_ACCESS_KEY=wrong python "$PROGRAMS/refusals.py"';
  expect(await jsonFromShell(server, script)).toEqual({
    batch: [403, "InvalidSignatureException"],
    logs: [403, "InvalidSignatureException"],
    sts: [403, "SignatureDoesNotMatch"],
  });
});
