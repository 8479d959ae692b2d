import { type Catalog, describeMissing } from "../../../model/config/catalog.ts";
import type { NodeGroup } from "../../../model/config/node-group.ts";
import { Refusal } from "../../../model/refusal.ts";
import { fields } from "../../../model/schema.ts";
import { arnOf } from "../arn.ts";
import {
  apiVersion,
  checkNameIsFree,
  deleteDisabled,
  documentAt,
  documentsAt,
  nameOf,
  pageOf,
  save,
} from "../documents.ts";
import { withEcho } from "../echo.ts";
import { type Operation, operation } from "../operation.ts";
import {
  createEnvironmentRequest,
  type EnvironmentCreation,
  type EnvironmentEcho,
  type EnvironmentUpdate,
  updateEnvironmentRequest,
} from "../schemas/environment.ts";
import { paging, reference, references } from "../schemas/wire.ts";
import { describeEnvironment, environmentEchoOf } from "../views/environment.ts";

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

function kubernetesGroupNamed(name: string, catalog: Catalog): string {
  if (catalog.NodeGroup.get(name)?.spec.kubernetes) return name;
  const cause = catalog.NodeGroup.has(name)
    ? `NodeGroup ${name} has no kubernetes settings of its own`
    : describeMissing("NodeGroup", name, catalog.NodeGroup.keys());
  const mend = "an admin must first create it as a Kubernetes group, with `fairlead apply`";
  throw new Refusal("conflict", `the server runs with --map-environments ${name}, but ${cause}; ${mend}`);
}

function whereToRun(
  eks: EnvironmentCreation["eksConfiguration"],
  mappedOnto: string | undefined,
  catalog: Catalog,
): NodeGroup["spec"] {
  // `aws eks update-kubeconfig` names the context by the cluster's ARN.
  if (eks) return { kubernetes: { cluster: eks.eksClusterArn, namespace: eks.kubernetesNamespace } };
  return mappedOnto === undefined ? { local: {} } : { like: kubernetesGroupNamed(mappedOnto, catalog) };
}

/** In an update, as on AWS, an empty text removes a setting. */
function updatedEcho(echo: EnvironmentEcho, update: EnvironmentUpdate): EnvironmentEcho {
  const { computeEnvironment: _name, state: _state, unmanagedvCpus: _cap, computeResources, ...given } = update;
  const eksConfiguration = echo.eksConfiguration && { ...echo.eksConfiguration, ...given.eksConfiguration };
  const settings = { ...given, eksConfiguration };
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
    const eks = body.eksConfiguration;
    const echo = {
      ...settings,
      computeResources: computeResources && { ...computeResources, maxvCpus: undefined },
      eksConfiguration: eks && { ...eks, kubernetesNamespace: undefined },
    };
    const metadata = { name, labels: tags, annotations: withEcho(undefined, echo) };
    // Terraform sends 0 for an unmanagedvCpus that is left out.
    const maxVcpus = computeResources?.maxvCpus ?? (unmanagedvCpus || undefined);
    return services.writer.runAs(actor, (engine, nowMs) => {
      checkNameIsFree(engine.config, "NodeGroup", name, "computeEnvironmentName");
      const spec = { state, maxVcpus, ...whereToRun(eks, services.batchEnvironmentGroup, engine.config) };
      save(engine, actor, { apiVersion, kind: "NodeGroup", metadata, spec }, nowMs);
      return identify(name, region);
    });
  }),

  operation("UpdateComputeEnvironment", updateEnvironmentRequest, ({ services, actor, region, body }) =>
    services.writer.runAs(actor, (engine, nowMs) => {
      const group = documentAt(engine.config, "NodeGroup", body.computeEnvironment, ["computeEnvironment"]);
      const echo = environmentEchoOf(group);
      if (body.eksConfiguration && !echo.eksConfiguration) {
        throw Refusal.invalid(["eksConfiguration"], "is only for an environment that was created with one");
      }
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
    services.writer.runAs(actor, (engine, nowMs) => {
      const group = documentAt(engine.config, "NodeGroup", body.computeEnvironment, ["computeEnvironment"]);
      deleteDisabled(engine, actor, group, nowMs);
      return {};
    }),
  ),

  operation(
    "DescribeComputeEnvironments",
    fields({ computeEnvironments: references.optional(), ...paging }),
    ({ services: { writer }, region, body }) => {
      const groups = documentsAt(writer.engine.config, "NodeGroup", body.computeEnvironments, "computeEnvironments");
      const { items, nextToken } = pageOf(groups, nameOf, "DescribeComputeEnvironments", body);
      const computeEnvironments = items.map((group) => ({
        ...identify(nameOf(group), region),
        ...describeEnvironment(group, writer.engine),
      }));
      return { computeEnvironments, nextToken };
    },
  ),
];
