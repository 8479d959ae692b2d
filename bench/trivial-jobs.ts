import { spawn } from "node:child_process";
import { outputOf, ServerProcess } from "../test/support/server-process.ts";
import { inParallel, rateOf, rateRow, row, spread } from "./report.ts";

const JOBS = 3000;
const ROUNDS = 5;
const job = { command: ["true"], submitter: { directory: process.cwd(), environment: process.env } };

async function xargs(): Promise<void> {
  const { code } = await outputOf(spawn("xargs", ["-P2", "-n1", "true"]), "x\n".repeat(JOBS));
  if (code !== 0) throw new Error(`xargs exited with ${code}`);
}

async function asArray(server: ServerProcess): Promise<void> {
  await server.finished(await server.submit({ ...job, array: JOBS }));
}

async function oneByOne(server: ServerProcess): Promise<void> {
  const ids: string[] = [];
  await inParallel(JOBS, 32, async () => ids.push(await server.submit(job)));
  // Jobs start in order, so only the last few can still be running once the very last has ended.
  for (const id of ids.slice(-40).reverse()) await server.finished(id);
}

export async function trivialJobs(): Promise<void> {
  console.log(`${JOBS} jobs of \`true\` on 2 slots, from first submission to last result; ${ROUNDS} rounds`);
  const server = await new ServerProcess({ args: ["--cpus", "2"] }).restart();
  try {
    const [peer, array, separate]: number[][] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      peer.push(await rateOf(JOBS, xargs));
      array.push(await rateOf(JOBS, () => asArray(server)));
      separate.push(await rateOf(JOBS, () => oneByOne(server)));
    }
    const succeeded = (await server.jobs("status=SUCCEEDED")).length;
    if (succeeded !== ROUNDS * (JOBS + 1)) throw new Error(`only ${succeeded} jobs succeeded`);
    row("xargs -P2", spread(peer, "/s"));
    rateRow("Fairlead, one array", array, peer);
    rateRow("Fairlead, one HTTP request a job", separate, peer);
  } finally {
    await server.dispose();
  }
}
