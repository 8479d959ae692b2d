import type { Command } from "commander";
import type { ChangeList } from "../../server/api/replies.ts";
import { connect } from "../client/api-client.ts";
import { addCommand, type CommonFlags, flagsOf } from "../declare.ts";
import { placingProblems } from "../failure.ts";
import { placeAmong, readDocuments } from "../files/read-documents.ts";
import { badUsage, collect } from "../flag-values.ts";
import { printChanges } from "../output/changes.ts";

interface ApplyFlags extends CommonFlags {
  readonly file?: readonly string[];
  readonly dryRun?: boolean;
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
