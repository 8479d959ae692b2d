import { reportFailure } from "./failure.ts";
import { flushStreams, watchStreams } from "./output/streams.ts";
import { runProgram } from "./program.ts";

async function main(): Promise<void> {
  watchStreams();
  try {
    await runProgram(process.argv.slice(2));
  } catch (error) {
    process.exitCode = reportFailure(error);
  }
  await flushStreams();
  // A long poll that lost a race may still be open, and must not hold the process.
  process.exit();
}

void main();
