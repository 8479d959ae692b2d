import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { outputOf, ServerProcess } from "../test/support/server-process.ts";
import { median, row, spread } from "./report.ts";

const SAMPLES = 101;
const IDLE_MS = 50;
const command = ["date", "+%s%N"];

/** The process reads the clock itself, so that the figure does not rest on what the server believes. */
async function latencyOf(run: () => Promise<string>): Promise<number> {
  await sleep(IDLE_MS);
  // Date.now() rounds down, which can only overstate the latency.
  const sentAtMs = Date.now();
  return Number(await run()) / 1e6 - sentAtMs;
}

export async function startLatency(): Promise<void> {
  console.log(`From sending a job to its process reading the clock, on an idle server; ${SAMPLES} jobs`);
  const server = await new ServerProcess({ args: ["--cpus", "2"] }).restart();
  const viaServer = async (): Promise<string> => {
    const id = await server.submit({ command, submitter: { directory: process.cwd(), environment: process.env } });
    await server.finished(id);
    return server.log(id);
  };
  try {
    const [peer, ours]: number[][] = [[], []];
    for (let sample = 0; sample < SAMPLES; sample++) {
      peer.push(await latencyOf(async () => (await outputOf(spawn(command[0], command.slice(1)))).stdout));
      ours.push(await latencyOf(viaServer));
    }
    row("Node's spawn, with no scheduler", spread(peer, " ms"));
    row(
      "Fairlead, through the HTTP API",
      `${spread(ours, " ms").padEnd(28)}ratio ${(median(ours) / median(peer)).toFixed(2)}`,
    );
  } finally {
    await server.dispose();
  }
}
