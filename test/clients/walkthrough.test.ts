import { join } from "node:path";
import { expect, test } from "vitest";
import { arnOf, sharedServer } from "../support/aws-fixtures.ts";
import { condaPrefix, jsonFromShell } from "../support/aws-shell.ts";
import { followGuide } from "../support/guides.ts";
import { awaitFile, scratchDirectory } from "../support/scratch.ts";

const server = sharedServer();

/** Fails its first attempt. `$0` is the definition's parameter `greeting`. */
const CHILD = [
  'echo "$0 from child $AWS_BATCH_JOB_ARRAY_INDEX, attempt $AWS_BATCH_JOB_ATTEMPT"',
  'echo "$AWS_BATCH_JOB_ID $AWS_BATCH_JQ_NAME $AWS_BATCH_CE_NAME" >&2',
  "[ $AWS_BATCH_JOB_ATTEMPT = 2 ] || exit 7",
].join("; ");

/** The jobs are as DescribeJobs gives them. */
function expectArrayAfterPreparation(
  [prepare, array, ...children]: { jobId: string }[],
  queue: string,
  definition: string,
) {
  expect(prepare).toMatchObject({ jobName: "prepare", status: "SUCCEEDED" });
  expect(array).toMatchObject({
    status: "SUCCEEDED",
    jobArn: expect.stringMatching(arnOf(`job/${array.jobId}`)),
    jobQueue: expect.stringMatching(arnOf(`job-queue/${queue}`)),
    jobDefinition: expect.stringMatching(arnOf(`job-definition/${definition}:1`)),
    shareIdentifier: "research",
    dependsOn: [{ jobId: prepare.jobId }],
    retryStrategy: { attempts: 3 },
    arrayProperties: { size: 2, statusSummary: { SUCCEEDED: 2 } },
  });
  expect(children).toMatchObject(
    [0, 1].map((index) => ({
      jobId: `${array.jobId}:${index}`,
      status: "SUCCEEDED",
      statusReason: "Essential container in task exited",
      arrayProperties: { index },
      container: { exitCode: 0, logStreamName: expect.stringMatching(`^${definition}/default/.`) },
      attempts: [{ container: { exitCode: 7 } }, { container: { exitCode: 0 } }],
    })),
  );
}

test.each([
  ["boto3", "boto3", 'python "$PROGRAMS/walkthrough.py"'],
  ["the JavaScript SDK", "sdk", 'node "$PROGRAMS/walkthrough.js"'],
])("%s sets up a queue, runs an array with a dependency and retries, and reads its logs", async (_, name, program) => {
  const GATE = join(scratchDirectory(), "gate");
  const script = `eval "$(fairlead env)"; ${program} ${name} "$GATE" "$PREPARE" "$CHILD"`;
  const { waiting, jobs, logs } = await jsonFromShell(server, script, { GATE, PREPARE: awaitFile(GATE), CHILD });

  const [, array] = jobs;
  expect(waiting).toBe("PENDING");
  expectArrayAfterPreparation(jobs, name, name);
  expect(logs).toEqual(
    [0, 1].map((index) => [`hello from child ${index}, attempt 2`, `${array.jobId}:${index} ${name} ${name}`]),
  );
  expect(await server.ok("GET", `/jobs/${array.jobId}`)).toMatchObject({ queue: name, share: "research" });
});

const AFTER = `
aws batch describe-jobs --jobs "$first" "$array" "$array:0" "$array:1" --query jobs --output json >jobs.json`;

test("with the aws CLI, the guide sets up a queue, runs an array with a dependency and retries, and reads its logs", async () => {
  const env = { PATH: `${condaPrefix()}/bin:${process.env.PATH}`, AWS_EC2_METADATA_DISABLED: "true" };
  const { stdout, read } = await followGuide("docs/guides/aws-batch.md", { env, after: AFTER });

  expectArrayAfterPreparation(JSON.parse(read("jobs.json")), "main", "step");
  expect(stdout.match(/(?<=^\S+ )(prepared|child .*)$/gm)?.toSorted()).toEqual([
    ...[0, 1].flatMap((index) => [`child ${index}, attempt 1`, `child ${index}, attempt 2`]),
    "prepared",
  ]);
  expect(stdout).toMatch(/^main +research +0\.5 /m);
  expect(stdout).toContain("schedulingPolicy: teams");
});
