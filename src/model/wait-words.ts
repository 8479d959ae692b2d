import { formatBytes, formatMillis } from "./quantity.ts";
import type { ResourceName } from "./resources.ts";
import { blockageOf, type Misfit, type WaitReason } from "./wait-reason.ts";

const MOST_IDS_NAMED = 3;

function amountOf(resource: ResourceName | "jobs", amount: number): string {
  if (resource === "memoryBytes") return `${Math.floor(amount / 2 ** 20).toLocaleString("en-US")} MiB of memory`;
  if (resource === "jobs") return `${amount} ${amount === 1 ? "job" : "jobs"}`;
  return `${formatMillis(amount)} ${resource === "cpuMillis" ? "CPU" : "GPU"}${amount === 1000 ? "" : "s"}`;
}

const cpus = (millis: number): string => amountOf("cpuMillis", millis);

function describeMisfit(misfit: Misfit): string {
  const group = `node group ${misfit.group}`;
  switch (misfit.kind) {
    case "disabled":
      return `${group} is disabled`;
    case "noNodes":
      return `${group} has no nodes`;
    case "notAllowed":
      return `${group} does not allow members to set ${misfit.field}`;
    case "selector":
      return `no node of ${group} matches its node selector`;
    case "nodeSize": {
      const [asked, largest] = [amountOf(misfit.resource, misfit.asked), amountOf(misfit.resource, misfit.largest)];
      return `it asks for ${asked}; the largest node of ${group} has ${largest}`;
    }
    case "groupSize":
      return `it asks for ${cpus(misfit.askedMillis)}; the maxVcpus of ${group} is ${formatMillis(misfit.maxMillis)}`;
    case "shareSize": {
      const [asked, limit] = [amountOf(misfit.resource, misfit.asked), amountOf(misfit.resource, misfit.limit)];
      return `it asks for ${asked}; the queue limits each share to ${limit}`;
    }
  }
}

export function describeMisfits(misfits: readonly Misfit[]): string {
  const causes = [...new Set(misfits.map(describeMisfit))].join(", and ");
  return `${blockageOf(misfits) === "noNodes" ? "Cannot start" : "Can never fit"}: ${causes}`;
}

export function describeWait(reason: WaitReason): string {
  switch (reason.kind) {
    case "dependency": {
      const more = reason.jobIds.length - MOST_IDS_NAMED;
      const named = reason.jobIds.slice(0, MOST_IDS_NAMED).join(", ");
      return `Waiting for its dependency ${named}${more > 0 ? ` and ${more} more` : ""}`;
    }
    case "arrayLimit":
      return `Waiting for its array's limit of ${reason.limit} at once`;
    case "neverFits":
      return describeMisfits(reason.misfits);
    case "shareLimit": {
      const [used, limit] = [amountOf(reason.resource, reason.used), amountOf(reason.resource, reason.limit)];
      return `Waiting under its share's limit of ${limit}, with ${used} running`;
    }
    case "reservation": {
      const shares = reason.activeShares === 1 ? "1 active share" : `${reason.activeShares} active shares`;
      const usable = `the compute reservation leaves ${cpus(reason.usableMillis)} usable for ${shares}`;
      return reason.askedMillis > reason.usableMillis
        ? `Waiting until the queue runs nothing: it asks for ${cpus(reason.askedMillis)}, and ${usable}`
        : `Waiting for ${cpus(reason.askedMillis)}: ${usable}, with ${formatMillis(reason.usedMillis)} in use`;
    }
    case "groupLimit":
      return (
        `Waiting for ${cpus(reason.askedMillis)}: node group ${reason.group} uses ` +
        `${formatMillis(reason.usedMillis)} of its maxVcpus of ${formatMillis(reason.maxMillis)}`
      );
    case "room": {
      const free = reason.resource === "memoryBytes" ? formatBytes(reason.free) : formatMillis(reason.free);
      return `Waiting for ${amountOf(reason.resource, reason.asked)}: node ${reason.node} has ${free} free`;
    }
    case "held":
      return `Waiting behind job ${reason.jobId}, for which the free room is held`;
    case "diskFull":
      return "Waiting for space on the server's disk";
    case "next":
      return "About to start";
  }
}
