import type { Resources } from "./resources.ts";

/** The pool of the machine that the server runs on. */
export const LOCAL_POOL = "local";

export interface NodeInfo {
  /** Unique among all pools. */
  readonly name: string;
  /** The nodes of one executor. Node groups that name the same pool share its nodes. */
  readonly pool: string;
  readonly capacity: Resources;
  readonly labels: Readonly<Record<string, string>>;
}
