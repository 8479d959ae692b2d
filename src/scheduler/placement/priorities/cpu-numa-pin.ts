import { cellsNeeded } from "../numa.ts";
import type { Priority } from "./priority.ts";

/** 100 over the number of cells that a pinned job would span. */
export const cpuNumaPin: Priority = {
  name: "CpuNumaPin",
  appliesTo: ({ pin }): boolean => pin === true,
  raw: ({ cells }, { pinnedCpus, needs }): number => {
    const count = pinnedCpus === 0 ? 0 : cellsNeeded(cells, pinnedCpus, needs.memoryBytes);
    return count === 0 ? 0 : Math.floor(100 / count);
  },
};
