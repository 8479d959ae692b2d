import { z } from "zod";
import { dictionary, labelKey, labels, processText } from "../../../model/schema.ts";

const MOST_DESCRIBED = 100;

export const integer = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

/** A value that is only stored and echoed. */
export const text = processText.max(2048);
export const texts = z.array(text).max(1000);
export const textMap = dictionary(labelKey, text, 100);

/** A name or an ARN. */
export const reference = processText.min(1).max(512);
export const references = z.array(reference).max(MOST_DESCRIBED);

export const tags = labels;

export const paging = {
  maxResults: z.int().min(1).max(MOST_DESCRIBED).optional(),
  nextToken: z.string().max(4096).optional(),
};

/** Nothing but empty lists and maps, to a small depth. */
function isBlank(value: unknown, depth = 2): boolean {
  if (typeof value !== "object" || value === null || depth === 0) return false;
  return Object.values(value).every((member) => isBlank(member, depth - 1));
}

/** A field of AWS's that Fairlead cannot honour. Clients often send it empty, which asks for nothing. */
export function refused(why: string): z.ZodOptional<z.ZodType<undefined, unknown>> {
  return z
    .unknown()
    .refine((value) => value === undefined || isBlank(value), `is not supported: ${why}`)
    .transform(() => undefined)
    .optional();
}
