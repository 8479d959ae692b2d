import { basename } from "node:path";
import { readNodes } from "../../simulator/alibaba.ts";
import { BadFile } from "../../simulator/input-file.ts";
import { replay } from "../../simulator/replay.ts";
import type { ComparedSide } from "../../simulator/report/page.ts";
import type { Side } from "../../simulator/report/plots.ts";
import { compare } from "../../simulator/results/comparison.ts";
import { notesOnIdleWeights } from "../../simulator/results/idle-weights.ts";
import { resultsOf } from "../../simulator/results/results.ts";
import { Schedule } from "../../simulator/results/schedule.ts";
import { type Scenario, type ScenarioOptions, scenarioOf } from "../../simulator/scenario.ts";
import type { Trace } from "../../simulator/trace.ts";
import { readTrace } from "../../simulator/traces/read-trace.ts";
import { placingProblems } from "../failure.ts";
import { placeAmong, readDocuments } from "../files/read-documents.ts";
import type { SourceDocument } from "../files/source-document.ts";
import { badUsage } from "../flag-values.ts";
import type { ProgressBar } from "../output/progress-bar.ts";
import type { Request, Setup } from "./flags.ts";

const REDRAW_MS = 100;

type Machine = ScenarioOptions["machine"];

export interface Simulation {
  readonly trace: Trace;
  readonly first: Side;
  readonly second: ComparedSide | undefined;
}

function reporter(progress: ProgressBar, text: string): (fraction: number) => void {
  let drawnMs = Number.NEGATIVE_INFINITY;
  return (fraction) => {
    if (performance.now() - drawnMs < REDRAW_MS) return;
    drawnMs = performance.now();
    progress.show(fraction, text);
  };
}

async function documentsAt(path: string | undefined): Promise<SourceDocument[]> {
  if (path === undefined) return [];
  const documents = await readDocuments([path]);
  if (documents.length === 0) throw badUsage(`there is no document in ${path}`);
  return documents;
}

async function machineFor(request: Request, trace: Trace): Promise<{ machine: Machine; notes: readonly string[] }> {
  if (request.nodes !== undefined) {
    const { rows, warnings } = await readNodes(request.nodes);
    return { machine: { nodes: rows }, notes: warnings };
  }
  const cpus = request.cpus ?? trace.processors;
  if (cpus !== undefined) return { machine: { cpus }, notes: [] };
  const widest = Math.ceil(trace.jobs.reduce((most, job) => Math.max(most, job.cpuMillis), 0) / 1000);
  const mend = `add --cpus N (its widest job asks for ${widest}) or --nodes FILE`;
  throw new BadFile(trace.file, `does not say how large the machine is; ${mend}`);
}

function scenarioFor(
  machine: Machine,
  namedQueues: ReadonlySet<string>,
  setup: Setup,
  documents: readonly SourceDocument[],
): Promise<Scenario> {
  const { order, backfill } = setup;
  const build = async (): Promise<Scenario> =>
    scenarioOf({ machine, namedQueues, documents: documents.map(({ value }) => value), order, backfill });
  return placingProblems(build(), (problem) => placeAmong(documents, problem));
}

export async function simulate(request: Request, progress: ProgressBar): Promise<Simulation> {
  const { columns, dates, shareBy, seed } = request;
  const firstDocuments = await documentsAt(request.config);
  const secondDocuments = request.compare === undefined ? firstDocuments : await documentsAt(request.compare);
  const trace = await readTrace(request.trace, { columns, dates, shareBy, onProgress: reporter(progress, "reading") });
  const { machine, notes } = await machineFor(request, trace);
  const namedQueues = new Set<string>();
  for (const { queue } of trace.jobs) if (queue !== undefined) namedQueues.add(queue);

  /** Checks the configuration now and replays later, so that a mistake in the second costs no replay of the first. */
  const prepare = async (setup: Setup, documents: readonly SourceDocument[], letter: string): Promise<() => Side> => {
    const scenario = await scenarioFor(machine, namedQueues, setup, documents);
    const source = documents[0] && setup.config && basename(setup.config === "-" ? documents[0].file : setup.config);
    const configuration = source ? `${source}: ${scenario.summary}` : scenario.summary;
    return () => {
      const onProgress = reporter(progress, request.second ? `replaying ${letter}` : "replaying");
      const replayed = replay(trace.jobs, scenario, { seed, onProgress });
      const schedule = new Schedule(trace.jobs, replayed);
      const skips = [trace.skipped, replayed.skipped];
      if (schedule.jobCount === 0) {
        const causes = skips.flatMap((part) => [...part]).map(([cause, count]) => `${cause}: ${count}`);
        const side = request.second ? ` under ${letter}` : "";
        throw new BadFile(trace.file, `no job could be replayed${side} (${causes.join("; ")})`);
      }
      const idleWeights = notesOnIdleWeights(scenario.documents, schedule.shares);
      const allNotes = [...new Set([...trace.notes, ...notes, ...scenario.notes, ...idleWeights, ...replayed.notes])];
      const results = resultsOf(schedule, { configuration, capacity: scenario.capacity, skips, notes: allNotes });
      return { schedule, results };
    };
  };
  const runFirst = await prepare(request.first, firstDocuments, "A");
  const runSecond = request.second && (await prepare(request.second, secondDocuments, "B"));
  const first = runFirst();
  const second = runSecond?.();
  return { trace, first, second: second && { ...second, results: compare(first.results, second.results) } };
}
