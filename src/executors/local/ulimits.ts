import type { Ulimit } from "../../model/job-request.ts";
import { readKernelFile } from "./system-error.ts";

const UNLIMITED = -1;

/** Linux's numbers, which are also the order of the rows of /proc/self/limits. */
const RESOURCE_NUMBERS: Readonly<Record<Ulimit["name"], number>> = {
  cpu: 0,
  fsize: 1,
  data: 2,
  stack: 3,
  core: 4,
  rss: 5,
  nproc: 6,
  nofile: 7,
  memlock: 8,
  locks: 10,
  sigpending: 11,
  msgqueue: 12,
  nice: 13,
  rtprio: 14,
  rttime: 15,
};

export function encodeUlimit({ name, soft, hard }: Ulimit): string {
  return `${name} ${RESOURCE_NUMBERS[name]} ${soft} ${hard}`;
}

/** A container runtime sets limits as root, so the kernel would not refuse a member's raise. */
export function refuseRaisedUlimits(ulimits: readonly Ulimit[]): void {
  const rows = readKernelFile("/proc/self/limits").split("\n").slice(1);
  for (const { name, hard } of ulimits) {
    const ceiling = /\s(?:\d+|unlimited)\s+(\d+|unlimited)/.exec(rows[RESOURCE_NUMBERS[name]] ?? "")?.[1] ?? "0";
    if (ceiling !== "unlimited" && (hard === UNLIMITED || hard > Number(ceiling))) {
      throw new Error(`a member's job cannot raise the hard ulimit ${name} above ${ceiling}`);
    }
  }
}
