// Logs of the Parallel Workloads Archive, Slurm accounting as sites save it, and Alibaba's 2023 GPU trace.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTrace } from "../../src/simulator/traces/read-trace.ts";
import { datasetPath } from "../support/datasets.ts";

const DIRECTORY = datasetPath();
const XDMOD_COLUMNS =
  "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,ExitCode,State," +
  "NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName";

const READ = [
  { file: "swf/KTH-SP2.swf", jobs: 28_481, shares: 214, processors: 100, skipped: { "no run time": 8 } },
  { file: "swf/CEA-Curie-sample.swf", jobs: 29_998, shares: 238, processors: 93_312, skipped: {} },
  { file: "swf/wagap-2013.swf", jobs: 17_898, shares: 75, skipped: { "no run time": 2 } },
  {
    file: "sacct/xdmod-pozidriv.log",
    columns: XDMOD_COLUMNS,
    jobs: 10_673,
    shares: 18,
    skipped: { "no run time": 1031 },
  },
  {
    file: "sacct/ub-sacct_dump2101.log",
    jobs: 6,
    shares: 2,
    skipped: { "no run time": 6, "a job step": 2, "a broken row": 1 },
  },
  {
    file: "sacct/ub-sacct_submitline_multiline.log",
    jobs: 2,
    shares: 2,
    skipped: { "a job step": 7, "a repeat of an earlier row": 4 },
  },
  { file: "openb/openb_pod_list_default.csv", jobs: 7255, shares: 4, skipped: { "never started": 897 } },
];

const REFUSED = [
  { file: "sacct/xdmod-pozidriv.log", message: /:1: has no header .* --columns/ },
  {
    file: "sacct/kabre-sacct.csv",
    message: /:1: columns are missing: JobID, User, Start and End .*: sacct --allusers/,
  },
  { file: "openb/openb_pod_list_multigpu50.csv", message: /:1: columns are missing: creation_time/ },
];

test("every SWF and sacct file is covered", () => {
  const files = ["swf", "sacct"].flatMap((folder) =>
    readdirSync(join(DIRECTORY, folder)).map((name) => `${folder}/${name}`),
  );
  expect([...READ, ...REFUSED].map(({ file }) => file)).toEqual(expect.arrayContaining(files));
});

test.each(READ)("$file is read", async ({ file, columns, jobs, shares, processors, skipped }) => {
  const trace = await readTrace(join(DIRECTORY, file), { columns: columns?.split(",") });
  expect(trace.jobs).toHaveLength(jobs);
  expect(new Set(trace.jobs.map(({ share }) => share)).size).toBe(shares);
  expect(trace.processors).toBe(processors);
  expect(Object.fromEntries(trace.skipped)).toEqual(skipped);
});

test.each(REFUSED)("$file gets its message", async ({ file, message }) => {
  await expect(readTrace(join(DIRECTORY, file))).rejects.toThrow(message);
});
