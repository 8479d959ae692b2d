import type { Launch } from "../../engine/executor.ts";
import type { Variables } from "../../model/job-spec.ts";

/** Every job from an AWS client has a definition, and whatever runs a definition's code may expect these. */
export function batchVariablesOf(launch: Omit<Launch, "environment">): Variables {
  const { spec, jobId, attempt, queue, nodeGroup, arrayIndex } = launch;
  if (!spec.definition) return {};
  return {
    AWS_BATCH_JOB_ID: jobId,
    AWS_BATCH_JOB_ATTEMPT: String(attempt),
    AWS_BATCH_JQ_NAME: queue,
    AWS_BATCH_CE_NAME: nodeGroup,
    ...(arrayIndex === undefined ? {} : { AWS_BATCH_JOB_ARRAY_INDEX: String(arrayIndex) }),
  };
}
