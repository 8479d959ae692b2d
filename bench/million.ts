import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ServerProcess, until } from "../test/support/server-process.ts";
import { distinct, setUp, submitAll } from "./batch-submissions.ts";
import { throughTheEngine } from "./engine-memory.ts";
import { type Commands, JOB, SHARES, serverWithQueue, shareOf } from "./queued-jobs.ts";
import { median, rateOf, row, spread } from "./report.ts";
import { SigningClient } from "./signing-client.ts";

const MANY = Number(process.env.JOBS ?? 1_000_000);
const FEW = 10_000;
const ROUNDS = Number(process.env.ROUNDS ?? 3);
const READS_OF_EACH_KIND = Number(process.env.READS ?? 500);
const WARM_UP_MS = 3000;
const PASSES_MS = 1500;

interface Figures {
  readonly readySeconds: number[];
  readonly peakMib: number[];
  readonly startingPassMs: number[];
  readonly periodicPassMs: number[];
  readonly readsMs: Map<string, number[]>;
}

const counted = (count: number): string => count.toLocaleString("en-US");

function peakMibOf({ pid }: ServerProcess): number {
  return Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/^VmHWM:\s*(\d+)/m)?.[1]) / 1024;
}

async function passTotalsOf({ admin }: ServerProcess): Promise<{ ms: number; passes: number; starts: number }> {
  const headers = { authorization: `Bearer ${admin.accessKeyId}:${admin.secretAccessKey}` };
  const text = await (await fetch(`${admin.endpoint}/metrics`, { headers })).text();
  const read = (series: string): number => Number(text.match(new RegExp(`^fairlead_${series} (.+)`, "m"))?.[1]);
  return {
    ms: 1000 * read("pass_duration_seconds_sum"),
    passes: read("pass_duration_seconds_count"),
    starts: read('job_wait_seconds_count{queue="default"}'),
  };
}

/** For each round, the time that the server spent on passes over how many passes or starts it made. */
async function passTimes(server: ServerProcess, per: "passes" | "starts"): Promise<number[]> {
  const times: number[] = [];
  for (let before = await passTotalsOf(server); times.length < ROUNDS; ) {
    await sleep(PASSES_MS);
    const after = await passTotalsOf(server);
    if (after[per] === before[per]) continue;
    times.push((after.ms - before.ms) / (after[per] - before[per]));
    before = after;
  }
  return times;
}

/** One client, which asks again as soon as it has its answer. Jobs are taken from all along the queue. */
async function readTimes(server: ServerProcess, count: number): Promise<Figures["readsMs"]> {
  const get = (path: string) => server.ok("GET", path);
  const batch = new SigningClient(server.admin.endpoint, server.admin);
  const ids: string[] = [];
  for (let at = 1; at <= READS_OF_EACH_KIND; at++) {
    ids.push((await get(`/jobs?limit=1&page=${Math.ceil((at * count) / READS_OF_EACH_KIND)}`)).jobs[0].id);
  }
  let nearTheFront = "";
  const reads: Record<string, (at: number) => Promise<unknown>> = {
    "list 100 jobs": () => get("/jobs"),
    "list 100 of a share's waiting jobs": (at) => get(`/jobs?share=${shareOf(at)}&status=RUNNABLE`),
    "a job": (at) => get(`/jobs/${ids[at]}`),
    why: (at) => get(`/jobs/${ids[at]}/why`),
    "why, near enough the front for an estimate": () => get(`/jobs/${nearTheFront}/why`),
    shares: () => get("/shares"),
    queues: () => get("/queues"),
    nodes: () => get("/nodes"),
    "ListJobs, those running": () => batch.call("ListJobs", { jobQueue: "default" }),
    "ListJobs, 1,000 runnable": () => batch.call("ListJobs", { jobQueue: "default", jobStatus: "RUNNABLE" }),
    "DescribeJobs, 100": (at) => batch.call("DescribeJobs", { jobs: ids.slice(at >> 1, (at >> 1) + 100) }),
  };
  const times = new Map(Object.keys(reads).map((label) => [label, [] as number[]]));
  try {
    for (let at = 0; at < READS_OF_EACH_KIND; at++) {
      // The shares take turns, so jobs start roughly in the order that they came.
      const [{ name }] = (await get("/jobs?status=SUCCEEDED&queue=default&limit=1")).jobs;
      nearTheFront = (await get(`/jobs?limit=1&page=${Number(name.split("-")[1]) + SHARES / 2}`)).jobs[0].id;
      for (const [label, read] of Object.entries(reads)) {
        const beganMs = performance.now();
        await read(at);
        times.get(label)?.push(performance.now() - beganMs);
      }
    }
  } finally {
    batch.close();
  }
  return times;
}

/** Nothing starts or ends while two jobs of another queue have the slots, so only the periodic pass is made. */
async function periodicPassTimes(server: ServerProcess): Promise<number[]> {
  const blocker = { ...JOB, queue: "urgent", command: ["sleep", "600"] };
  const ids = [await server.submit(blocker), await server.submit(blocker)];
  try {
    for (const id of ids) await server.reaches(id, "RUNNING");
    return await passTimes(server, "passes");
  } finally {
    for (const id of ids) await server.ok("POST", `/jobs/${id}/cancel`);
  }
}

/** They would outlive the server. */
async function stopRunningJobs(server: ServerProcess): Promise<void> {
  await server.ok("POST", "/nodes/local/drain", {});
  await until(async () => (await server.ok("GET", "/nodes")).nodes[0].runningJobs === 0, "the last jobs to end");
}

async function measure(directory: string, count: number, commands: Commands): Promise<Figures> {
  const server = await serverWithQueue(directory, count, commands);
  const [readySeconds, peakMib]: number[][] = [[], []];
  try {
    for (let round = 0; round < ROUNDS; round++) {
      await server.kill();
      const beganMs = performance.now();
      await (await server.restart()).ok("GET", "/shares");
      readySeconds.push((performance.now() - beganMs) / 1000);
      peakMib[round] = peakMibOf(server);
    }
    await server.ok("POST", "/nodes/local/uncordon", {});
    await sleep(WARM_UP_MS);
    const startingPassMs = await passTimes(server, "starts");
    const readsMs = await readTimes(server, count);
    const periodicPassMs = await periodicPassTimes(server);
    await stopRunningJobs(server);
    return { readySeconds, peakMib: [...peakMib, peakMibOf(server)], startingPassMs, periodicPassMs, readsMs };
  } finally {
    await server.kill("SIGTERM");
  }
}

function report(many: Figures, few: Figures): void {
  const line = (label: string, figure: string, ratio: number, target: string): void =>
    row(label, `${figure.padEnd(32)}${`${ratio.toFixed(2)} times`.padEnd(14)}${target}`);
  const compare = (label: string, name: Exclude<keyof Figures, "readsMs">, unit: string, target: string): void =>
    line(label, spread(many[name], unit), median(many[name]) / median(few[name]), target);
  compare("most resident; the last is after the reads", "peakMib", " MiB", "under 1,024 MiB");
  compare("from a restart to the first reply", "readySeconds", " s", "within 15 s");
  compare("passes, for each job that they start", "startingPassMs", " ms", "at most 2 times");
  compare("the periodic pass", "periodicPassMs", " ms", "at most 2 times");
  const p99 = (times: number[] = []): number => times.toSorted((a, b) => a - b)[Math.ceil(0.99 * times.length) - 1];
  for (const [label, times] of many.readsMs) {
    const figure = `p99 ${p99(times).toFixed(1)} ms, median ${median(times).toFixed(1)}`;
    line(label, figure, p99(times) / p99(few.readsMs.get(label)), "p99 under 50 ms");
  }
}

/** With no restart, so that whatever a submission leaves in memory counts. */
async function throughTheApi(): Promise<void> {
  console.log(`${counted(MANY)} SubmitJob calls in ${SHARES} shares, each with its own override`);
  const server = await new ServerProcess({ args: ["--cpus", "2"] }).restart();
  const client = new SigningClient(server.admin.endpoint, server.admin);
  try {
    await setUp(server, client);
    const requestOf = (number: number): object => ({ ...distinct(number), shareIdentifier: `team${number % SHARES}` });
    const rate = await rateOf(MANY, () => submitAll(client, MANY, requestOf));
    row("submitted", `${counted(Math.round(rate))}/s`);
    row("most resident", `${`${peakMibOf(server).toFixed(0)} MiB`.padEnd(46)}under 1,024 MiB`);
    await stopRunningJobs(server);
  } finally {
    client.close();
    await server.dispose();
  }
  console.log();
}

/** `STORE=DIRECTORY` keeps the jobs for the next run, and `PARTS` picks from identical, distinct, api and engine. */
export async function millionJobs(): Promise<void> {
  const parts = (process.env.PARTS ?? "identical,distinct,api,engine").split(",");
  const directory = process.env.STORE ?? mkdtempSync(join(tmpdir(), "fairlead-million-"));
  try {
    for (const commands of (["identical", "distinct"] as const).filter((part) => parts.includes(part))) {
      const jobs = `${counted(MANY)} separate jobs with ${commands} commands, queued in ${SHARES} shares`;
      console.log(`${jobs}: the figure, its ratio to that with ${counted(FEW)}, and the target`);
      report(await measure(directory, MANY, commands), await measure(directory, FEW, commands));
      console.log();
    }
  } finally {
    if (!process.env.STORE) rmSync(directory, { recursive: true, force: true });
  }
  if (parts.includes("api")) await throughTheApi();
  if (parts.includes("engine")) throughTheEngine(MANY);
}
