import { isDeepStrictEqual } from "node:util";
import { composeSpec, EMPTY_SPEC } from "../../../admission/compose-spec.ts";
import type { DefinitionRevision } from "../../../model/config/job-definition.ts";
import type { JobSettings } from "../../../model/job-request.ts";
import { Refusal } from "../../../model/refusal.ts";
import { asStored } from "../documents.ts";
import { echoIn } from "../echo.ts";
import { definitionSettingsOf } from "../job-settings.ts";
import { type DefinitionBody, definitionBody } from "../schemas/job.ts";
import { describeSpec } from "./spec.ts";

/** What to keep of a registration. The rest may be large or secret, and the spec has it unchanged. */
export function definitionEchoOf(body: DefinitionBody): DefinitionBody {
  const containerProperties = { ...body.containerProperties, command: undefined, environment: undefined };
  return { ...body, parameters: undefined, containerProperties };
}

function amountsTo(body: DefinitionBody, settings: JobSettings): boolean {
  try {
    return isDeepStrictEqual(asStored(definitionSettingsOf(body)), settings);
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/** As it was registered, which Terraform compares with its own; else, after `fairlead apply`, as its spec reads. */
export function definitionBodyOf({ metadata, spec }: DefinitionRevision): DefinitionBody {
  const echo = echoIn(metadata.annotations, definitionBody);
  const registered = echo && {
    ...echo,
    parameters: spec.parameters ?? {},
    containerProperties: {
      volumes: [],
      mountPoints: [],
      ulimits: [],
      resourceRequirements: [],
      ...echo.containerProperties,
      command: spec.command ?? [],
      environment: spec.template?.spec?.containers?.[0]?.env ?? [],
    },
  };
  if (registered && amountsTo(registered, spec)) return registered;
  return { type: "container", schedulingPriority: spec.priority, ...describeSpec(composeSpec(EMPTY_SPEC, spec)) };
}
