import type { Command } from "commander";
import { describeProblem, type Problem } from "../../model/refusal.ts";
import type { ChangeList } from "../../server/api/replies.ts";
import { connect } from "../client/api-client.ts";
import { addCommand, type CommonFlags, flagsOf } from "../declare.ts";
import { PlacedRefusal, placingProblems } from "../failure.ts";
import { filesAt, readText } from "../files/read-text.ts";
import { placeProblem, type SourceDocument } from "../files/source-document.ts";
import { badUsage, collect } from "../flag-values.ts";
import { printChanges } from "../output/changes.ts";

interface ApplyFlags extends CommonFlags {
  readonly file?: readonly string[];
  readonly dryRun?: boolean;
}

/** Reads every file before refusing, so that one run names all the broken ones. */
async function readDocuments(paths: readonly string[]): Promise<SourceDocument[]> {
  const { parseDocuments } = await import("../files/parse-documents.ts");
  const documents: SourceDocument[][] = [];
  const refusals: string[] = [];
  for (const path of new Set(paths.flatMap(filesAt))) {
    try {
      documents.push(parseDocuments(await readText(path)));
    } catch (error) {
      if (!(error instanceof PlacedRefusal)) throw error;
      refusals.push(error.message);
    }
  }
  if (refusals.length > 0) throw new PlacedRefusal("invalid", refusals.join("\n"));
  return documents.flat();
}

function placeAmong(documents: readonly SourceDocument[], problem: Problem): string {
  const [root, index, ...path] = problem.path;
  const document = root === "documents" && typeof index === "number" ? documents[index] : undefined;
  return document ? placeProblem(document, { ...problem, path }) : `error: ${describeProblem(problem)}`;
}

async function apply(extraPaths: readonly string[], flags: ApplyFlags): Promise<void> {
  const paths = [...(flags.file ?? []), ...extraPaths];
  if (paths.length === 0) throw badUsage("give something to apply: -f FILE, -f DIRECTORY or -f - for standard input");
  const documents = await readDocuments(paths);
  if (documents.length === 0) throw badUsage(`there is no document in ${paths.join(", ")}`);
  const body = { documents: documents.map(({ value }) => value), dryRun: flags.dryRun };
  const applying = connect(flags).post<ChangeList>("/apply", body);
  printChanges(await placingProblems(applying, (problem) => placeAmong(documents, problem)), flags);
}

export function declare(program: Command): void {
  addCommand(program, {
    // The extra paths are what a shell makes of `-f *.yaml`.
    usage: "apply [paths...]",
    summary: "Create or update configuration from YAML or JSON",
    details: "All of it is applied, or none.",
    examples: ["fairlead apply -f teams.yaml", "fairlead apply -f config/ --dry-run"],
  })
    .usage("-f <path> [options]")
    .option("-f, --file <path>", "a file, a directory of them, or - for standard input (repeats)", collect)
    .option("--dry-run", "check it and show what would change")
    .action((paths: string[], _flags, command: Command) => apply(paths, flagsOf(command)));
}
