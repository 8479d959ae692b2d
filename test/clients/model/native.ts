import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { arnOf, logLines } from "../../support/aws-fixtures.ts";
import { group, queue } from "../../support/documents.ts";
import { bothViews, type Tour } from "./tour.ts";

const EXAMPLES = fileURLToPath(new URL("../../../examples", import.meta.url));

export const nativeTour: Tour = (aws, server) => {
  beforeAll(async () => {
    expect(await server.cli(["apply", "-f", EXAMPLES])).toMatchObject({ code: 0 });
    // Values that AWS's integers and required members have no plain place for.
    await server.apply(
      group("fraction", { maxVcpus: 1.5 }),
      queue("fraction", { nodeGroups: ["fraction", "local"], waitLimits: [{ cancelAfter: "1h" }] }),
    );
  });

  test("configuration", async () => {
    const all = (operation: string, key: string) => aws().paged(operation, key, { maxResults: 2 });
    const arns = (await all("ListSchedulingPolicies", "schedulingPolicies")).map(({ arn }) => arn);
    const { schedulingPolicies } = await aws().batch("DescribeSchedulingPolicies", { arns });
    const find = (items: Record<string, unknown>[], key: string, name: string) => items.find((at) => at[key] === name);

    expect(find(schedulingPolicies, "name", "teams")).toMatchObject({ fairsharePolicy: { shareDecaySeconds: 86400 } });
    const environments = await all("DescribeComputeEnvironments", "computeEnvironments");
    expect(find(environments, "computeEnvironmentName", "workstation")).toMatchObject({
      computeResources: { maxvCpus: 12 },
    });
    expect(find(await all("DescribeJobQueues", "jobQueues"), "jobQueueName", "main")).toMatchObject({
      schedulingPolicyArn: expect.stringMatching(arnOf("scheduling-policy/teams")),
      computeEnvironmentOrder: [
        { computeEnvironment: expect.stringMatching(arnOf("compute-environment/workstation")) },
      ],
    });
    expect(find(await all("DescribeJobDefinitions", "jobDefinitions"), "jobDefinitionName", "greet")).toMatchObject({
      containerProperties: { command: ["echo", "hello", "Ref::who"] },
      parameters: { who: "world" },
      retryStrategy: { attempts: 3 },
      timeout: { attemptDurationSeconds: 60 },
    });
  });

  test("a definition, which SubmitJob can use", async () => {
    const job = { jobName: "greet", jobQueue: "urgent", jobDefinition: "greet", parameters: { who: "Ada" } };
    const { container } = await aws().reaches((await aws().batch("SubmitJob", job)).jobId, "SUCCEEDED");
    expect(await logLines(aws(), container.logStreamName)).toEqual(["hello Ada"]);
  });

  test("a job with no definition, whose submitter's environment stays hidden", async () => {
    const submitter = { directory: "/", environment: { TOKEN: "not-for-replies" } };
    const settings = { cpus: 0.5, memory: "100M", timeout: "90.5s", env: { MODE: "fast" }, labels: { team: "ml" } };
    const jobId = await server.submit({ name: "a name.sh", command: ["/bin/echo", "hi"], submitter, ...settings });
    await server.finished(jobId);
    const views = await bothViews(aws(), jobId);
    expect(views).toMatchObject({
      summary: { jobName: "a name.sh", status: "SUCCEEDED" },
      detail: { tags: { team: "ml" }, container: { environment: [{ name: "MODE", value: "fast" }] } },
    });
    expect(JSON.stringify(views)).not.toContain("not-for-replies");
    expect(await logLines(aws(), views.detail.container.logStreamName)).toEqual(["hi"]);
  });

  test("a job made from a Pod template, and an array with gaps", async () => {
    const template = {
      spec: { containers: [{ command: ["echo"], args: ["hi"], resources: { requests: { cpu: "250m" } } }] },
    };
    const jobId = await server.submit({ template, array: "3,7-8%1" });
    await server.finished(jobId);
    expect((await bothViews(aws(), jobId)).detail).toMatchObject({ status: "SUCCEEDED", arrayProperties: { size: 3 } });
    const children = await aws().paged("ListJobs", "jobSummaryList", { arrayJobId: jobId, jobStatus: "SUCCEEDED" });
    expect(children.map(({ arrayProperties }) => arrayProperties.index).toSorted()).toEqual([3, 7, 8]);
  });

  test("the snapshot of an idle first-in-first-out queue", async () => {
    expect((await aws().batch("GetJobQueueSnapshot", { jobQueue: "fraction" })).frontOfQueue.jobs).toEqual([]);
  });
};
