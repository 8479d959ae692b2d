import type { Boto3 } from "../../support/aws-boto3.ts";
import type { TestServer } from "../../support/server.ts";

/** Declares tests. They share one boto3, which is only there once they run, and which counts what they call. */
export type Tour = (aws: () => Boto3, server: TestServer) => void;

/** A job as DescribeJobs gives it, and as ListJobs does. */
export async function bothViews(aws: Boto3, jobId: string) {
  const detail = await aws.job(jobId);
  const [parent, index] = jobId.split(":");
  const place = index === undefined ? { jobQueue: detail.jobQueue } : { arrayJobId: parent };
  const listed = await aws.paged("ListJobs", "jobSummaryList", { ...place, jobStatus: detail.status });
  return { detail, summary: listed.find((job) => job.jobId === jobId) };
}
