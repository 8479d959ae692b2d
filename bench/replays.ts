import { execFile } from "node:child_process";
import { closeSync, existsSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Random } from "../src/simulator/random.ts";
import { datasetPath } from "../test/support/datasets.ts";
import { row } from "./report.ts";

const BIN = fileURLToPath(new URL("../bin/fairlead.js", import.meta.url));
/** From /proc, because `maxRSS` begins at the parent's size. */
const REPORT_PEAK = `data:text/javascript,import { readFileSync } from "node:fs";
  process.on("exit", () => console.error("peak", /VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]))`;
const PROCESSORS = 1024;
const LOAD = 0.85;
const USERS = 200;
const SIZES = [1, 1, 1, 2, 4, 4, 8, 8, 16, 16, 32, 64, 128, 256];
const LIMIT_MINUTES = [5, 15, 30, 60, 120, 240, 480, 720, 1440];

/** An SWF log at a steady load, where a few users submit most jobs and jobs use a random part of their limits. */
function writeLog(path: string, jobs: number): void {
  const random = new Random(1);
  const mean = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;
  const gapSeconds = (mean(SIZES) * mean(LIMIT_MINUTES) * 30) / (LOAD * PROCESSORS);
  const file = openSync(path, "w");
  let [lines, submitted] = ["", 0];
  for (let job = 1; job <= jobs; job++) {
    submitted -= gapSeconds * Math.log(1 - random.fraction());
    const [size, limit] = [random.pick(SIZES), 60 * random.pick(LIMIT_MINUTES)];
    const [run, user] = [1 + random.below(limit), 1 + Math.floor(USERS * random.fraction() ** 3)];
    lines += `${job} ${Math.round(submitted)} -1 ${run} ${size} -1 -1 ${size} ${limit} -1 1 ${user} 1 -1 -1 -1 -1 -1\n`;
    if (job % 10_000 !== 0 && job < jobs) continue;
    writeSync(file, lines);
    lines = "";
  }
  closeSync(file);
}

/** The whole command, from its start to its exit. */
async function simulate(label: string, args: string[]): Promise<number> {
  const startMs = performance.now();
  const command = ["--import", REPORT_PEAK, BIN, "simulate", ...args, "--json"];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, { maxBuffer: 2 ** 28 });
  const seconds = (performance.now() - startMs) / 1000;
  const mebibytes = Math.round(Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024);
  const { jobs, meanBoundedSlowdown } = JSON.parse(stdout);
  row(label, `${seconds.toFixed(1)} s, ${mebibytes} MiB; ${jobs} jobs, slowdown ${meanBoundedSlowdown.toFixed(3)}`);
  return seconds;
}

export async function replays(): Promise<void> {
  console.log(`fairlead simulate on ${PROCESSORS} processors at a load of ${LOAD}, with easy backfill`);
  const directory = mkdtempSync(join(tmpdir(), "fairlead-bench-"));
  try {
    const logs = [100_000, 1_000_000].map((jobs) => ({ jobs, path: join(directory, `${jobs}.swf`) }));
    for (const { jobs, path } of logs) writeLog(path, jobs);
    for (const order of ["fifo", "fair-share"]) {
      const seconds = [];
      for (const { jobs, path } of logs) {
        seconds.push(await simulate(`${jobs} jobs, ${order}`, [path, "--cpus", `${PROCESSORS}`, "--order", order]));
      }
      row("Ten times the jobs cost", `${(seconds[1] / seconds[0]).toFixed(1)} times the time`);
    }
  } finally {
    rmSync(directory, { recursive: true });
  }
}

export async function kthReplays(): Promise<void> {
  const log = datasetPath("swf", "KTH-SP2.swf");
  console.log("KTH-SP2 on 100 processors, first in, first out");
  if (!existsSync(log)) return row("Not measured", `${log} is missing; set FAIRLEAD_DATASETS`);
  for (const backfill of ["none", "easy", "shortest-first"]) {
    await simulate(backfill, [log, "--cpus", "100", "--order", "fifo", "--backfill", backfill]);
  }
}
