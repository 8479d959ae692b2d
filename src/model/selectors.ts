import { z } from "zod";
import { dictionary, fields, labelKey, oneOf, processText } from "./schema.ts";

const MOST_REQUIREMENTS = 32;
const MOST_VALUES = 256;
const WHOLE_NUMBER = /^-?\d{1,15}$/;

type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  readonly values?: readonly string[];
}

function valuesProblem({ operator, values = [] }: Requirement): string | undefined {
  if (operator === "In" || operator === "NotIn") return values.length === 0 ? "needs at least one value" : undefined;
  if (operator === "Exists" || operator === "DoesNotExist") return values.length > 0 ? "takes no values" : undefined;
  return values.length === 1 && WHOLE_NUMBER.test(values[0] ?? "") ? undefined : "needs one whole number";
}

export function requirementsSchema(
  operators: readonly [Requirement["operator"], ...Requirement["operator"][]],
  key: z.ZodType<string> = labelKey,
): z.ZodType<Requirement[]> {
  const values = z.array(processText.max(256)).max(MOST_VALUES).optional();
  const requirement = fields({ key, operator: oneOf(operators), values }).superRefine((value, context) => {
    const problem = valuesProblem(value);
    if (problem) context.addIssue({ code: "custom", path: ["values"], message: `${value.operator} ${problem}` });
  });
  return z.array(requirement).max(MOST_REQUIREMENTS);
}

export const labelSelectorSchema = fields({
  matchLabels: dictionary(labelKey, processText.max(256), MOST_REQUIREMENTS).optional(),
  matchExpressions: requirementsSchema(["In", "NotIn", "Exists", "DoesNotExist"]).optional(),
});

export type LabelSelector = z.output<typeof labelSelectorSchema>;

/** Undefined for a name such as `constructor` too, unless the map really has it. */
export function labelOf(labels: Labels, key: string): string | undefined {
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}

export function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = labelOf(labels, key);
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return WHOLE_NUMBER.test(value ?? "") && Number(value) > Number(values[0]);
    case "Lt":
      return WHOLE_NUMBER.test(value ?? "") && Number(value) < Number(values[0]);
  }
}

/** An empty selector selects everything. */
export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labelOf(labels, key) === value) &&
    matchExpressions.every((requirement) => meets(labels, requirement))
  );
}

/** A key whose requirements no labels at all could meet together. */
export function contradictedKey(requirements: readonly Requirement[]): string | undefined {
  return requirements.find(({ key }) => {
    const own = requirements.filter((requirement) => requirement.key === key);
    const named = own.flatMap(({ values = [] }) => values);
    // Whatever meets them all is absent, a named value, a number next to one, or a value that none names.
    const nearby = named.filter((value) => WHOLE_NUMBER.test(value)).flatMap((value) => [+value - 1, +value + 1]);
    const tries = [{}, ...[...named, ...nearby, "\0"].map((value) => ({ [key]: String(value) }))];
    return !tries.some((labels) => own.every((requirement) => meets(labels, requirement)));
  })?.key;
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({
    key,
    operator: "In" as const,
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
}
