import { randomUUID } from "node:crypto";
import { type Admitted, type Application, admit, shareOf } from "../../admission/admit.ts";
import type { Engine } from "../../engine/engine.ts";
import { hashOf } from "../../engine/spec-table.ts";
import type { Catalog } from "../../model/config/catalog.ts";
import type { Outlook } from "../../model/diagnosis.ts";
import type { Idempotency, Submission } from "../../model/job.ts";
import type { JobRequest } from "../../model/job-request.ts";
import { shapeOf } from "../../model/job-shape.ts";
import { isFinished } from "../../model/job-status.ts";
import { quote, Refusal } from "../../model/refusal.ts";
import { describeMisfits } from "../../model/wait-words.ts";
import { resolveDependencies } from "./resolve-dependencies.ts";
import type { Services } from "./services.ts";

export interface Submitted {
  readonly id: string;
  readonly duplicate: boolean;
  readonly warnings: string[];
}

export interface Forecast extends Admitted {
  readonly fits: boolean;
  readonly outlook: Outlook;
}

function idempotencyOf({ request, original }: Application): Idempotency | undefined {
  // A retry from a new shell has another environment, and is still the same request.
  const key = request.idempotencyKey;
  if (key === undefined) return undefined;
  const asked = request.submitter ? { ...request, submitter: undefined } : request;
  return { key, fingerprint: hashOf(JSON.stringify([asked, original])) };
}

function repeatOf(earlier: { readonly id: string; readonly fingerprint: string }, now: Idempotency): Submitted {
  if (earlier.fingerprint === now.fingerprint) return { id: earlier.id, duplicate: true, warnings: [] };
  throw new Refusal(
    "conflict",
    `the idempotency key ${quote(now.key)} made job ${earlier.id}, from a different request`,
  );
}

function misfitWarnings(engine: Engine, { queue, spec }: Submission): string[] {
  const misfits = engine.scheduler.misfitsOf(queue, shapeOf(spec));
  return misfits ? [describeMisfits(misfits)] : [];
}

/** Checks or completes a request by the configuration in force. A repeated request does not come to it again. */
export type Completion = (request: JobRequest, catalog: Catalog) => JobRequest;

/** Resolves once the job is on disk. */
export function submitJob(services: Services, application: Application, complete?: Completion): Promise<Submitted> {
  const share = shareOf(application);
  const idempotency = idempotencyOf(application);
  return services.writer.runPrepared(async () => {
    const stored = idempotency && (await services.history.claim(share, idempotency.key));
    if (stored) return () => repeatOf(stored, idempotency);
    const { after, known } = await resolveDependencies(services, application.actor, application.request);

    return (engine, nowMs) => {
      const uncommitted = idempotency && engine.uncommittedClaim(share, idempotency.key);
      if (uncommitted) return repeatOf(uncommitted, idempotency);
      const request = complete?.(application.request, engine.config) ?? application.request;
      const { submission, warnings } = admit({ ...application, request, after }, engine.config, services.host);
      const id = randomUUID();
      engine.submit({ id, submission, idempotency, dependencies: known }, nowMs);
      return { id, duplicate: false, warnings: [...warnings, ...misfitWarnings(engine, submission)] };
    };
  });
}

/** What `submitJob` would accept, booking nothing. */
export async function forecastJob(services: Services, application: Application): Promise<Forecast> {
  const { after, known } = await resolveDependencies(services, application.actor, application.request);
  const { engine } = services.writer;
  const { submission, warnings } = admit({ ...application, after }, engine.config, services.host);
  const misfits = misfitWarnings(engine, submission);
  const { queue, share, priority, spec } = submission;
  const job = { queue, share, priority, shape: shapeOf(spec), labels: spec.template.metadata?.labels ?? {} };
  const room = engine.scheduler.forecast(job, Date.now());
  // The room is still worth knowing, but a dependency comes first.
  const jobIds = [...known].filter(([, { status }]) => !isFinished(status)).map(([id]) => id);
  const outlook: Outlook =
    jobIds.length > 0 && misfits.length === 0
      ? { ...room, reason: { kind: "dependency", jobIds }, line: undefined }
      : room;
  const doomed = after.filter(({ job: id, type }) => !type && known.get(id as string)?.status === "FAILED");
  const failures = doomed.map(({ job: id }) => `it would fail at once: its dependency ${id} has failed`);
  return { submission, outlook, warnings: [...warnings, ...misfits, ...failures], fits: misfits.length === 0 };
}
