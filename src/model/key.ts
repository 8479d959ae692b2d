import { z } from "zod";
import { matchesPattern } from "./prefix-pattern.ts";
import { fields, shareName, sharePattern } from "./schema.ts";

export const keyRequestSchema = fields({
  name: shareName,
  shares: z.array(sharePattern).max(64).optional().describe("The first is the default; a trailing * makes a prefix"),
  user: z
    .string()
    .regex(/^[A-Za-z_][\w.@-]{0,63}$/, "must be the name of a Unix account")
    .optional()
    .describe("The Unix account that the key's jobs run as"),
  admin: z.boolean().optional(),
});

export type KeyRequest = z.output<typeof keyRequestSchema>;

/** Who is asking. */
export interface Actor {
  readonly accessKeyId: string;
  readonly name: string;
  readonly admin: boolean;
  readonly shares: readonly string[];
  readonly user?: string;
}

export interface AccessKey extends Actor {
  /** Kept as it is, because checking an AWS signature needs it. */
  readonly secretAccessKey: string;
  readonly createdAtMs: number;
}

export function ownsShare(actor: Actor, share: string): boolean {
  return actor.admin || actor.shares.some((pattern) => matchesPattern(pattern, share));
}

/** The share that a job is charged to when it names none. */
export function defaultShareOf(actor: Actor): string {
  return actor.shares[0]?.replace(/\*$/, "") || actor.name;
}
