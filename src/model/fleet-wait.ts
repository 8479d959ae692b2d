import type { CloudFailure, VmPriority } from "./cloud.ts";
import { dollars } from "./words.ts";

/** Why a fleet buys nothing for a job, or at all. */
export type FleetBlock =
  | { readonly cause: "ceiling"; readonly priority: VmPriority; readonly capacity: number; readonly lost: number }
  | { readonly cause: "priceCap"; readonly cap: number; readonly lowest: number }
  | {
      readonly cause: "budget";
      readonly amount: number;
      readonly per: string;
      readonly spent: number;
      readonly untilMs: number;
    }
  | { readonly cause: "halted"; readonly message: string }
  | { readonly cause: "cloud"; readonly failure: CloudFailure; readonly untilMs?: number }
  /** It has yet to hear from its cloud or its cluster. */
  | { readonly cause: "starting" };

export type FleetWait =
  | FleetBlock
  | { readonly cause: "booting"; readonly size: string; readonly priority: VmPriority }
  /** It has come since the fleet last looked at the queue. */
  | { readonly cause: "unseen" }
  /** The jobs ahead of it already take all that its share, queue or group may run. */
  | { readonly cause: "limits" };

const FAILURE_WORDS: Readonly<Record<CloudFailure["kind"], string>> = {
  capacity: "the cloud has no capacity",
  price: "the cloud refuses the price",
  quota: "its quota is used up",
  credentials: "the cloud does not accept its credentials",
  throttled: "the cloud is throttling it",
  join: "it cannot prepare a VM to join the cluster",
  unknown: "the cloud failed",
};

export function describeFailure({ kind, message }: CloudFailure): string {
  return `${FAILURE_WORDS[kind]} (${message})`;
}

/** It follows "Fleet NAME buys nothing: ". */
export function describeBlock(block: FleetBlock): string {
  switch (block.cause) {
    case "ceiling": {
      const lost = block.lost > 0 ? `, counting ${block.lost} evicted that it does not replace` : "";
      return `it is at its ${block.priority} capacity of ${block.capacity}${lost}`;
    }
    case "priceCap":
      return `the lowest spot price, ${dollars(block.lowest)} an hour, is above its price cap of ${dollars(block.cap)}`;
    case "budget":
      return `its budget of ${dollars(block.amount)} per ${block.per}, of which ${dollars(block.spent)} is spent, allows no more`;
    case "halted":
      return `buying is halted, since ${block.message}`;
    case "cloud":
      return describeFailure(block.failure);
    case "starting":
      return "it has yet to hear from its cloud and its cluster";
  }
}

export function describeFleetWait(fleet: string, wait: FleetWait): string {
  if (wait.cause === "booting")
    return `Waiting for a ${wait.priority} VM of fleet ${fleet}, a ${wait.size}, to boot and join`;
  if (wait.cause === "unseen") return `Waiting for a VM, which fleet ${fleet} is about to look for`;
  if (wait.cause === "limits")
    return `Waiting behind other jobs, which take all that fleet ${fleet} may buy for its queue`;
  return `Waiting for a VM, which fleet ${fleet} cannot buy now: ${describeBlock(wait)}`;
}

export function adviceOnFleet(fleet: string, { cause }: FleetWait): string[] {
  switch (cause) {
    case "booting":
    case "starting":
    case "unseen":
      return [];
    case "limits":
      return ["Wait for those jobs to end"];
    case "ceiling":
      return ["Wait for a job on one of its VMs to end", `An admin can raise the capacity of fleet ${fleet}`];
    case "priceCap":
      return ["An admin can raise maxPricePerVM, list more sizes, or add a regularPriorityProfile"];
    case "budget":
      return ["Wait for the budget's next period", `An admin can raise the budget of fleet ${fleet}`];
    case "halted":
      return [`An admin can mend its userData, or run \`fairlead fleets resume ${fleet}\``];
    case "cloud":
      return ["The fleet tries again by itself; `fairlead fleets` says when"];
  }
}
