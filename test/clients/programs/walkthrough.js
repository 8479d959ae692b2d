// usage: node walkthrough.js NAME GATE PREPARE_SCRIPT CHILD_SCRIPT
// Sets up a fair-share queue with the JavaScript SDK, runs an array after another job, and prints what came of it.
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Batch } from "@aws-sdk/client-batch";
import { CloudWatchLogs, paginateGetLogEvents } from "@aws-sdk/client-cloudwatch-logs";

const [name, gate, prepareScript, childScript] = process.argv.slice(2);
const batch = new Batch();

const policy = await batch.createSchedulingPolicy({
  name,
  fairsharePolicy: { shareDecaySeconds: 3600, shareDistribution: [{ shareIdentifier: "research", weightFactor: 0.5 }] },
});
await batch.createComputeEnvironment({
  computeEnvironmentName: name,
  type: "MANAGED",
  computeResources: { type: "SPOT", minvCpus: 0, maxvCpus: 4, instanceTypes: ["optimal"], subnets: ["subnet-1"] },
});
await batch.createJobQueue({
  jobQueueName: name,
  priority: 1,
  schedulingPolicyArn: policy.arn,
  computeEnvironmentOrder: [{ order: 1, computeEnvironment: name }],
});
const { revision } = await batch.registerJobDefinition({
  jobDefinitionName: name,
  type: "container",
  schedulingPriority: 1,
  parameters: { greeting: "hello" },
  containerProperties: {
    image: "busybox",
    command: ["sh", "-c", "Ref::script", "Ref::greeting"],
    vcpus: 1,
    memory: 128,
  },
});

async function submit(jobName, script, settings) {
  const target = { jobQueue: name, jobDefinition: `${name}:${revision}`, shareIdentifier: "research" };
  return (await batch.submitJob({ jobName, parameters: { script }, ...target, ...settings })).jobId;
}

const describe = async (...jobs) => (await batch.describeJobs({ jobs })).jobs;

async function logOf({ container: { logStreamName } }) {
  const paging = { client: new CloudWatchLogs(), pageSize: 1, stopOnSameToken: true };
  const stream = { logGroupName: "/aws/batch/job", logStreamName, startFromHead: true };
  const lines = [];
  for await (const { events } of paginateGetLogEvents(paging, stream)) lines.push(...events.map((at) => at.message));
  return lines;
}

const prepare = await submit("prepare", prepareScript);
const array = await submit("sweep", childScript, {
  arrayProperties: { size: 2 },
  dependsOn: [{ jobId: prepare }],
  retryStrategy: { attempts: 3 },
});
const children = [`${array}:0`, `${array}:1`];
const [{ status: waiting }] = await describe(children[0]);
writeFileSync(gate, "");

while (!["SUCCEEDED", "FAILED"].includes((await describe(array))[0].status)) await sleep(100);
const jobs = await describe(prepare, array, ...children);
console.log(JSON.stringify({ waiting, jobs, logs: await Promise.all((await describe(...children)).map(logOf)) }));
