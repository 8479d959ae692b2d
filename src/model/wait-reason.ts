import type { GuardedField } from "./config/node-group.ts";
import type { ResourceName } from "./resources.ts";

/** Why a node group cannot take a job even when idle. */
export type Misfit = { readonly group: string } & (
  | { readonly kind: "disabled" }
  | { readonly kind: "noNodes" }
  | { readonly kind: "notAllowed"; readonly field: GuardedField }
  | { readonly kind: "selector" }
  | { readonly kind: "nodeSize"; readonly resource: ResourceName; readonly asked: number; readonly largest: number }
  | { readonly kind: "groupSize"; readonly askedMillis: number; readonly maxMillis: number }
  | { readonly kind: "shareSize"; readonly resource: LimitedResource; readonly asked: number; readonly limit: number }
);

/** Why no group can take a job: no node suits it, it is over a cap, or a group that might suit it has no nodes now. */
export const BLOCKAGES = ["fitsNoNode", "overLimit", "noNodes"] as const;
export type Blockage = (typeof BLOCKAGES)[number];

export function blockageOf(misfits: readonly Misfit[]): Blockage {
  if (misfits.some(({ kind }) => kind === "disabled" || kind === "noNodes")) return "noNodes";
  return misfits.some(({ kind }) => kind === "groupSize" || kind === "shareSize") ? "overLimit" : "fitsNoNode";
}

export type LimitedResource = "cpuMillis" | "gpuMillis" | "jobs";

export type WaitReason =
  | { readonly kind: "dependency"; readonly jobIds: readonly string[] }
  | { readonly kind: "arrayLimit"; readonly limit: number }
  | { readonly kind: "neverFits"; readonly misfits: readonly Misfit[] }
  | { readonly kind: "shareLimit"; readonly resource: LimitedResource; readonly used: number; readonly limit: number }
  | {
      readonly kind: "reservation";
      readonly askedMillis: number;
      readonly usedMillis: number;
      readonly usableMillis: number;
      readonly activeShares: number;
    }
  | {
      readonly kind: "groupLimit";
      readonly group: string;
      readonly askedMillis: number;
      readonly usedMillis: number;
      readonly maxMillis: number;
    }
  | {
      readonly kind: "room";
      readonly node: string;
      readonly resource: ResourceName;
      readonly asked: number;
      readonly free: number;
    }
  /** It would fit, but for room that is held for another job. */
  | { readonly kind: "held"; readonly jobId: string }
  | { readonly kind: "diskFull" }
  /** Nothing stands in its way: the next pass starts it. */
  | { readonly kind: "next" };
