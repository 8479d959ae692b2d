import { copiesThatFit } from "../fit.ts";
import type { Priority } from "./priority.ts";

/** How many copies of the job the node has room for. */
export const capacity: Priority = { name: "Capacity", raw: copiesThatFit };
