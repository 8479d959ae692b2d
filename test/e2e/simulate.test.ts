import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fairShare, queue } from "../support/documents.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { runCli } from "../support/server-process.ts";

const swf = (...jobs: [submit: number, run: number, cpus: number, user: number][]) =>
  jobs
    .map(([submit, run, cpus, user], at) => `${at + 1} ${submit} -1 ${run} ${cpus} -1 -1 ${cpus} ${run} -1 1 ${user}`)
    .map((line) => `${line} 1 -1 -1 -1 -1 -1\n`)
    .join("");
const csv = (rows: string[]) => `user,submit,runtime,cpus\n${rows.join("\n")}\n`;
/** The third job fits beside the first, and ends before the second could start. The fourth is too wide. */
const GAP = swf([0, 100, 3, 1], [10, 100, 4, 2], [20, 50, 1, 3], [30, 10, 9, 3]);
const FILES = {
  "gap.swf": GAP,
  "sized.swf": `; MaxProcs: 4\n${GAP}`,
  "two.csv": csv(["ada", "bob"].flatMap((user) => Array(10).fill(`${user},0,10,1`))),
  "crowd.csv": csv(Array.from({ length: 300 }, (_, at) => `user${at},0,${at + 1},1`)),
  "gpus.csv": "user,submit,runtime,cpus,gpus\nada,0,100,2,1\n",
  "nodes.csv": "sn,cpu_milli,memory_mib,gpu,model\na,4000,8192,2,T4\nb,4000,8192,2,T4\n",
  "bob.json": JSON.stringify(fairShare({ bob: 0.01 })),
  "misnamed.json": JSON.stringify(fairShare({ Bob: 0.01, "ad*": 2 })),
  "typo.yaml": "apiVersion: fairlead/v1\nkind: SchedulingPolicy\nmetadata: {name: a}\nspec:\n  shareDecay: 1\n",
  "queues.csv": "user,submit,runtime,limit,cpus,queue\nada,0,100,2h,4,default\nbob,1,100,200,1,gpu\n",
  "gpu.json": JSON.stringify(queue("gpu", { shareLimits: { cpus: 1 } })),
  "short.json": JSON.stringify(queue("default", { maxTimeout: "1h" })),
  "empty.yaml": "# nothing yet\n",
};

async function simulate(words: string) {
  const cwd = scratchDirectory();
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  return { cwd, ...(await runCli(["simulate", ...words.split(" ")], { cwd })) };
}

async function resultsOf(words: string) {
  const { code, stdout, stderr } = await simulate(`${words} --json`);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("it replays a trace, and counts what it skipped", async () => {
  const results = await resultsOf("gap.swf --cpus 4 --order fifo --backfill none");
  expect(results).toMatchObject({
    jobs: 3,
    skipped: 1,
    meanWaitSeconds: (0 + 90 + 180) / 3,
    meanBoundedSlowdown: expect.closeTo((1 + 1.9 + 4.6) / 3),
    utilization: 750 / 1000,
    shares: [{ cpuSeconds: 400 }, { cpuSeconds: 300 }, { cpuSeconds: 50 }],
  });
  expect(Object.values(results.skippedByCause)).toEqual([1]);
  expect(results).not.toHaveProperty("comparison");
});

test("the machine is the trace's own, or the nodes of a file", async () => {
  expect((await resultsOf("sized.swf")).capacity).toEqual({ cpus: 4 });
  expect(await resultsOf("gpus.csv --nodes nodes.csv")).toMatchObject({ utilization: 0.25, gpuUtilization: 0.25 });
});

test("--compare-backfill changes only the backfill", async () => {
  const { meanWaitSeconds, comparison } = await resultsOf(
    "sized.swf --order fifo --backfill none --compare-backfill easy",
  );
  expect(meanWaitSeconds).toBe(90);
  expect(comparison).toMatchObject({ meanWaitSeconds: 30, change: { meanWaitSeconds: -60 } });
  expect(comparison.configuration).not.toContain("fair");
  expect(comparison.shareChanges).toMatchObject([{ outcome: "gains" }, { outcome: "same" }, { outcome: "same" }]);
});

test("--order does not reach the file of --compare, and it says so", async () => {
  const { stdout, stderr } = await simulate("two.csv --cpus 1 --order fifo --compare bob.json --json");
  expect(stderr).toContain("--order applies to A only");
  expect(JSON.parse(stdout).comparison).toMatchObject({
    shares: [{ weightFactor: 1 }, { weightFactor: 0.01 }],
    shareChanges: [
      { share: "bob", outcome: "gains" },
      { share: "ada", outcome: "loses" },
    ],
  });
});

test("a weight that matches no share is noted", async () => {
  expect((await resultsOf("two.csv --cpus 1 --config misnamed.json")).notes).toContain(
    'policy default has weights with no effect: no share matches "Bob" (did you mean "bob"?)',
  );
});

test("it warns of two sides that are the same", async () => {
  const { stderr } = await simulate("two.csv --cpus 1 --config bob.json --compare bob.json");
  expect(stderr).toContain("A and B start every job at the same time");
});

test("a seed gives the same output and page each time, and another seed does not", async () => {
  const outputOf = async (seed: number) => {
    const { cwd, stdout } = await simulate(`crowd.csv --cpus 4 --order fifo --seed ${seed} --json --html page.html`);
    return stdout + readFileSync(join(cwd, "page.html"), "utf8");
  };
  const first = await outputOf(1);
  expect(await outputOf(1)).toBe(first);
  expect(await outputOf(2)).not.toBe(first);
});

test("of hundreds of shares, a person sees the largest", async () => {
  const { stdout } = await simulate("crowd.csv --cpus 300");
  expect(stdout).toContain("300 jobs of 300 shares on 300 CPUs");
  expect(stdout).toMatch(/^SHARE +JOBS +MEAN WAIT.*\nuser299 +1 +0s/m);
  expect(stdout).toContain("and 280 more shares");
});

test("the example works from any directory, and its policy helps one team at another's cost", async () => {
  const { code, stdout, stderr } = await simulate("--example");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/^research +gains/m);
  expect(stdout).toMatch(/^analytics +loses/m);
});

test.each([
  ["--cpus 4", "give a trace to replay, or try --example"],
  ["gap.swf --example", "give a trace or --example, not both"],
  ["gap.swf", "gap.swf: does not say how large the machine is; add --cpus N (its widest job asks for 9)"],
  ["gap.swf --cpus 4 --nodes nodes.csv", "give --cpus or --nodes, not both"],
  ["gap.swf --cpus 0", "--cpus: must be at least 1"],
  ["absent.swf --cpus 4", "absent.swf: cannot be read"],
  ["gpus.csv --cpus 1", "gpus.csv: no job could be replayed"],
  ["sized.swf --backfill esay", 'did you mean "easy"'],
  ["sized.swf --config typo.yaml", "typo.yaml:5: spec.shareDecay: unknown field"],
  ["sized.swf --compare typo.yaml", "typo.yaml:5: spec.shareDecay: unknown field"],
  ["sized.swf --config empty.yaml", "there is no document in empty.yaml"],
  ["- --cpus 4 --config -", "only one file can be -"],
  ["sized.swf --html ./sized.swf", "is one of the files to read"],
  ["sized.swf --html absent/page.html", "there is no directory absent"],
  ["sized.swf --html .", "is a directory"],
])("simulate %s is bad input", async (words, message) => {
  const { code, stdout, stderr } = await simulate(words);
  expect(stderr).toContain(message);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
});

test("a configuration that adds a queue leaves the default one its jobs", async () => {
  expect(await resultsOf("queues.csv --cpus 4 --config gpu.json")).toMatchObject({ jobs: 2, skipped: 0 });
});

test("a comparison warns when one side has refused jobs", async () => {
  const { stderr } = await simulate("queues.csv --cpus 4 --compare short.json");
  expect(stderr).toContain("A ran 2 jobs and B 1 (ada 1 and 0)");
});
