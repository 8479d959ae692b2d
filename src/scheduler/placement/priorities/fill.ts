import type { Priority } from "./priority.ts";

/** The percentage of the node that would be booked with the job on it, as the mean of its CPU and its memory. */
export const fill: Priority = {
  name: "Fill",
  raw: ({ site: { total }, free }, { needs }): number => {
    const cpuLeft = (free.cpuMillis - needs.cpuMillis) / total.cpuMillis;
    const memoryLeft = total.memoryBytes > 0 ? (free.memoryBytes - needs.memoryBytes) / total.memoryBytes : cpuLeft;
    return Math.floor(100 - 50 * (cpuLeft + memoryLeft));
  },
};
