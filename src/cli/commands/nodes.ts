import type { Command } from "commander";
import { formatBytes } from "../../model/quantity.ts";
import type { NodeList, NodeRow } from "../../server/api/replies.ts";
import { connect } from "../client/api-client.ts";
import { addCommand, type CommonFlags, flagsOf } from "../declare.ts";
import { shortId } from "../output/job-words.ts";
import { print, printJson } from "../output/streams.ts";
import { type Column, renderTable } from "../output/table.ts";
import { printable } from "../output/text.ts";
import { amount } from "../output/units.ts";

function bookedOf(resource: keyof NodeRow["capacity"], format: (value: number) => string): Column<NodeRow>["text"] {
  return ({ booked, capacity }) =>
    capacity[resource] > 0 ? `${format(booked[resource])} / ${format(capacity[resource])}` : null;
}

const COLUMNS: readonly Column<NodeRow>[] = [
  { title: "NODE", text: ({ name }) => name },
  { title: "GROUPS", text: ({ nodeGroups }) => nodeGroups.join(",") },
  { title: "CPUS", text: bookedOf("cpus", amount), alignRight: true },
  { title: "MEMORY", text: bookedOf("memoryBytes", formatBytes), alignRight: true },
  { title: "GPUS", text: bookedOf("gpus", amount), alignRight: true, optional: true },
  { title: "JOBS", text: ({ runningJobs }) => runningJobs, alignRight: true },
  { title: "HELD FOR", text: ({ heldFor }) => heldFor.map(shortId).join(","), optional: true },
  { title: "CONTAINERS", text: ({ containerRuntime }) => containerRuntime ?? "none" },
];

async function showNodes(flags: CommonFlags): Promise<void> {
  const { nodes } = await connect(flags).get<NodeList>("/nodes");
  if (flags.json) return printJson(nodes);
  print(`${renderTable(COLUMNS, nodes)}\n`);
  for (const { name, limits } of nodes) print(printable(`Limits on ${name}: ${limits}`));
}

export function declare(program: Command): void {
  addCommand(program, {
    usage: "nodes",
    summary: "Show the nodes, and how much of each is booked",
    examples: ["fairlead nodes"],
  }).action((_flags, command: Command) => showNodes(flagsOf(command)));
}
