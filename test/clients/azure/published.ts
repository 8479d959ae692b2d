// The schema is from Azure/azure-resource-manager-schemas and the examples from Azure/azure-rest-api-specs (both MIT).
import { readFileSync } from "node:fs";
import Ajv from "ajv-draft-04";
import { datasetPath } from "../../support/datasets.ts";

export const USES_PUBLISHED = process.env.FAIRLEAD_TEST_AZURE_SCHEMA === "1";

const textOf = (path: string) => readFileSync(datasetPath("spot/azure-fleet", path), "utf8");

export const officialExample = (name: string) => JSON.parse(textOf(`examples/${name}.json`));

function compile() {
  // The one remote reference allows a template expression, which a request cannot hold.
  const schema = JSON.parse(textOf("schema-2024-11-01.json"), (_, value) =>
    value?.$ref?.startsWith?.("https:") ? { not: {} } : value,
  );
  // As published it lets a misspelt field pass.
  for (const shape of [schema.resourceDefinitions.fleets, ...Object.values(schema.definitions)])
    if (shape.properties) shape.additionalProperties ??= false;
  const ajv = new Ajv({ strict: false, allErrors: true, validateFormats: false });
  return ajv.compile({ ...schema.resourceDefinitions.fleets, definitions: schema.definitions });
}

const validate = USES_PUBLISHED ? compile() : undefined;

/** The deepest paths at which the request breaks the schema. None in a run without it. */
export function schemaFaultsOf(name: string, apiVersion: string | null, body: object): string[] {
  if (!validate || validate({ ...body, name, apiVersion, type: "Microsoft.AzureFleet/fleets" })) return [];
  const paths = [...new Set(validate.errors?.map(({ instancePath }) => instancePath))];
  return paths.filter((path) => !paths.some((other) => other.startsWith(`${path}/`)));
}
