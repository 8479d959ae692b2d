import type { Engine } from "../../../engine/engine.ts";
import type { NodeGroup } from "../../../model/config/node-group.ts";
import { formatMillis } from "../../../model/quantity.ts";
import { Refusal } from "../../../model/refusal.ts";
import { fields } from "../../../model/schema.ts";
import { deleteDocument } from "../../service/configure.ts";
import { arnOf } from "../arn.ts";
import { apiVersion, checkNameIsFree, documentAt, documentsAt, nameOf, pageOf, save } from "../documents.ts";
import { echoIn, withEcho } from "../echo.ts";
import { type Operation, operation } from "../operation.ts";
import {
  createEnvironmentRequest,
  type EnvironmentEcho,
  type EnvironmentUpdate,
  environmentEcho,
  updateEnvironmentRequest,
} from "../schemas/environment.ts";
import { paging, reference, references } from "../schemas/wire.ts";

/** How a node group from the native API looks. Metaflow reads the type without checking that it is there. */
const PLAIN_ENVIRONMENT: EnvironmentEcho = { type: "MANAGED", computeResources: { type: "EC2" } };

function echoOf({ metadata }: NodeGroup): EnvironmentEcho {
  return echoIn(metadata.annotations, environmentEcho) ?? PLAIN_ENVIRONMENT;
}

function identify(name: string, region: string): object {
  return { computeEnvironmentName: name, computeEnvironmentArn: arnOf(region, "compute-environment", name) };
}

function checkSizing(type: string, request: Pick<EnvironmentUpdate, "computeResources" | "unmanagedvCpus">): void {
  const { minvCpus = 0, maxvCpus = minvCpus } = request.computeResources ?? {};
  if (minvCpus > maxvCpus) throw Refusal.invalid(["computeResources", "minvCpus"], "is above maxvCpus");
  const misplaced = type === "MANAGED" ? request.unmanagedvCpus : request.computeResources;
  const field = type === "MANAGED" ? "unmanagedvCpus" : "computeResources";
  if (misplaced) throw Refusal.invalid([field], `is not for a compute environment of the type ${type}`);
}

function describe(group: NodeGroup, engine: Engine, region: string): object {
  const { metadata, spec } = group;
  const { computeResources, ...echo } = echoOf(group);
  const nodes = engine.scheduler.nodes().filter(({ groups }) => groups.includes(metadata.name));
  const nodeMillis = nodes.reduce((sum, { info }) => sum + info.capacity.cpuMillis, 0);
  const cap = spec.maxVcpus === undefined ? undefined : Math.ceil(spec.maxVcpus);
  const capped =
    cap === undefined ? "" : `, capped at ${spec.maxVcpus} by ${computeResources ? "maxvCpus" : "unmanagedvCpus"}`;
  return {
    ...identify(metadata.name, region),
    ...echo,
    state: spec.state ?? "ENABLED",
    status: "VALID",
    statusReason: `Jobs run on Fairlead's local node, which has ${formatMillis(nodeMillis)} vCPU${capped}. Nothing is launched on AWS`,
    containerOrchestrationType: "ECS",
    computeResources: computeResources && {
      subnets: [],
      ...computeResources,
      maxvCpus: cap ?? Math.ceil(nodeMillis / 1000),
    },
    unmanagedvCpus: computeResources ? undefined : cap,
    tags: metadata.labels ?? {},
  };
}

/** In an update, as on AWS, an empty text removes a setting. */
function updatedEcho(echo: EnvironmentEcho, update: EnvironmentUpdate): EnvironmentEcho {
  const { computeEnvironment: _name, state: _state, unmanagedvCpus: _cap, computeResources, ...settings } = update;
  if (!computeResources || !echo.computeResources) return { ...echo, ...settings };
  const { maxvCpus: _max, updateToLatestImageVersion: _latest, ...changes } = computeResources;
  const { launchTemplate, ...merged } = { ...echo.computeResources, ...changes };
  const kept = Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== "")) as typeof merged;
  const named =
    launchTemplate?.launchTemplateId || launchTemplate?.launchTemplateName || launchTemplate?.overrides?.length;
  return { ...echo, ...settings, computeResources: { ...kept, launchTemplate: named ? launchTemplate : undefined } };
}

export const ENVIRONMENT_OPERATIONS: readonly Operation[] = [
  operation("CreateComputeEnvironment", createEnvironmentRequest, ({ services, actor, region, body }) => {
    const { computeEnvironmentName: name, state, tags, unmanagedvCpus, computeResources, ...settings } = body;
    checkSizing(body.type, body);
    if (body.type === "MANAGED" && !computeResources) {
      throw Refusal.invalid(["computeResources"], "is required for a MANAGED compute environment");
    }
    const echo = { ...settings, computeResources: computeResources && { ...computeResources, maxvCpus: undefined } };
    const metadata = { name, labels: tags, annotations: withEcho(undefined, echo) };
    // Terraform sends 0 for an unmanagedvCpus that is left out.
    const spec = { state, maxVcpus: computeResources?.maxvCpus ?? (unmanagedvCpus || undefined), local: {} };
    return services.writer.run((engine, nowMs) => {
      checkNameIsFree(engine.config, "NodeGroup", name, "computeEnvironmentName");
      save(engine, actor, { apiVersion, kind: "NodeGroup", metadata, spec }, nowMs);
      return identify(name, region);
    });
  }),

  operation("UpdateComputeEnvironment", updateEnvironmentRequest, ({ services, actor, region, body }) =>
    services.writer.run((engine, nowMs) => {
      const group = documentAt(engine.config, "NodeGroup", body.computeEnvironment, ["computeEnvironment"]);
      const echo = echoOf(group);
      checkSizing(echo.type, body);
      const metadata = {
        ...group.metadata,
        annotations: withEcho(group.metadata.annotations, updatedEcho(echo, body)),
      };
      const maxVcpus = body.computeResources?.maxvCpus ?? (body.unmanagedvCpus || group.spec.maxVcpus);
      const spec = { ...group.spec, state: body.state ?? group.spec.state, maxVcpus };
      save(engine, actor, { ...group, metadata, spec }, nowMs);
      return identify(metadata.name, region);
    }),
  ),

  operation("DeleteComputeEnvironment", fields({ computeEnvironment: reference }), ({ services, actor, body }) =>
    services.writer.run((engine, nowMs) => {
      const { metadata, spec } = documentAt(engine.config, "NodeGroup", body.computeEnvironment, [
        "computeEnvironment",
      ]);
      if (spec.state !== "DISABLED") {
        throw new Refusal("conflict", `Cannot delete the compute environment ${metadata.name}: set it DISABLED first`);
      }
      deleteDocument(engine, actor, { kind: "NodeGroup", name: metadata.name, force: false }, nowMs);
      return {};
    }),
  ),

  operation(
    "DescribeComputeEnvironments",
    fields({ computeEnvironments: references.optional(), ...paging }),
    ({ services: { writer }, region, body }) => {
      const groups = documentsAt(writer.engine.config, "NodeGroup", body.computeEnvironments, "computeEnvironments");
      const { items, nextToken } = pageOf(groups, nameOf, "DescribeComputeEnvironments", body);
      return { computeEnvironments: items.map((group) => describe(group, writer.engine, region)), nextToken };
    },
  ),
];
