import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "../support/scratch.ts";
import { runCli } from "../support/server-process.ts";

const POD_HEADER = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n";
const profile = (entry: string) =>
  `apiVersion: fairlead/v1\nkind: PlacementProfile\nmetadata: {name: mine}\nspec:\n  priorities:\n    - ${entry}\n`;
const FILES = {
  "nodes.csv": "sn,cpu_milli,memory_mib,gpu,model\nt4,16000,65536,2,T4\nv100,16000,65536,2,V100\n",
  "pods.csv": `${POD_HEADER}a,4000,8192,2,1000,V100\nb,2000,8192,1,500,\nc,2000,8192,1,1000,V100\nd,99000,8192,0,0,\n`,
  "small.csv": "cpu_milli,memory_mib\n1000,1024\n1000,1024\n",
  "emptiest.yaml": profile("{name: Fill, weight: -1}"),
  "misspelt.yaml": profile("name: Fil"),
  "bad.csv": `${POD_HEADER}a,1000,8Gi,0,0,\n`,
  "odd.csv": "name,cpu_milli,memory_mib,\x1b[31mqos\n\x1b[2Jx,99000,1,\n",
};

function pack(words: string, input?: string) {
  const cwd = scratchDirectory();
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  return runCli(["pack", ...words.split(" ")], { cwd, input });
}

async function reportOf(words: string, input?: string) {
  const { code, stdout } = await pack(`${words} --nodes nodes.csv --json`, input);
  expect(code).toBe(0);
  return JSON.parse(stdout);
}

test("it places the list as it is, by GPU model, and says why pods are left", async () => {
  const report = await reportOf("pods.csv");
  expect(report).toMatchObject({
    placed: 2,
    unplaced: 2,
    gpuAllocatedPercent: 62.5,
    cpuAllocatedPercent: 18.75,
    memoryAllocatedPercent: 12.5,
    placementsPerSecond: expect.any(Number),
    nodesUsed: 2,
    neverFit: 1,
    unplacedShapes: [
      { example: "c", pods: 1, fitsAnEmptyNode: true, nodesRemoved: { gpuModel: 1, gpu: 1 } },
      { example: "d", pods: 1, fitsAnEmptyNode: false, nodesRemoved: { cpu: 2 } },
    ],
  });
});

test("it words the report for a person", async () => {
  const { code, stdout, stderr } = await pack("pods.csv --nodes nodes.csv");
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/Placed +2 of 4 pods/);
  expect(stdout).toMatch(/GPU +62\.50% allocated \(2\.5 of 4; 3\.5 asked\)/);
  expect(stdout).toMatch(/ d +cpu on 2 \(fits no empty node\)/);
});

test("a demand is met with copies, and a seed repeats them", async () => {
  const run = async (seed: number) => ({
    ...(await reportOf(`pods.csv --demand 900% --seed ${seed}`)),
    placementsPerSecond: 0,
  });
  const first = await run(1);
  expect(first.asked.gpuMillis).toBeGreaterThan(34_000);
  expect(first.asked.gpuMillis).toBeLessThanOrEqual(36_000);
  expect(await run(1)).toEqual(first);
  expect(await run(2)).not.toEqual(first);
});

test("with no GPU asked for, a demand is of CPU", async () => {
  const { stdout, stderr } = await pack("small.csv --nodes nodes.csv --demand 0.5 --json");
  expect(JSON.parse(stdout)).toMatchObject({ placed: 16, nodesUsed: 1, gpuAllocatedPercent: 0 });
  expect(stderr).toContain("--demand is a multiple of the CPU capacity");
});

test("a profile is a built-in one or a file, and pods may come from standard input", async () => {
  expect(await reportOf("-", FILES["small.csv"])).toMatchObject({ profile: "pack", nodesUsed: 1 });
  expect(await reportOf("small.csv --profile spread")).toMatchObject({ profile: "spread", placed: 2 });
  expect(await reportOf("small.csv --profile emptiest.yaml")).toMatchObject({ profile: "mine", nodesUsed: 2 });
});

test("a file's text cannot drive the terminal", async () => {
  const { stdout, stderr } = await pack("odd.csv --nodes nodes.csv");
  expect(stdout).toContain("\\x1b[2Jx");
  expect(stderr).toContain("odd.csv:1: ignored columns:");
  expect(stdout + stderr).not.toContain("\x1b");
});

test.each([
  ["pods.csv", "--nodes"],
  ["bad.csv --nodes nodes.csv", 'bad.csv:2: memory_mib: "8Gi" is not a whole number; write digits alone'],
  ["gone.csv --nodes nodes.csv", "gone.csv: cannot be read: no such file or directory"],
  ["pods.csv --nodes pods.csv", "pods.csv:1: sn: there is no such column"],
  ["- --nodes -", "only one file can be -"],
  ["pods.csv --nodes nodes.csv --demand 130", "such as 1.3 or 130%"],
  ["pods.csv --nodes nodes.csv --seed x", "--seed"],
  ["pods.csv --nodes nodes.csv --profile spred", 'did you mean "spread"?'],
  ["pods.csv --nodes nodes.csv --profile misspelt.yaml", "misspelt.yaml:6: spec.priorities[0].name: no priority"],
  ["pods.csv --nodes nodes.csv --profile nodes.csv", "nodes.csv"],
])("`pack %s` is bad input", async (words, message) => {
  expect(await pack(words)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});
