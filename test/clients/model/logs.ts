import { beforeAll, expect, test } from "vitest";
import { registerDefinition, shell } from "../../support/aws-fixtures.ts";
import type { Tour } from "./tour.ts";

const messagesOf = ({ events }: { events: { message: string }[] }) => events.map(({ message }) => message);

export const logsTour: Tour = (aws) => {
  let logStreamName: string;

  beforeAll(async () => {
    // The model allows no empty message, and JSON no stray byte.
    await registerDefinition(aws(), "talk", {
      command: shell(String.raw`printf 'first\n\nERROR naïve \xff\nunended'`),
    });
    const { jobId } = await aws().batch("SubmitJob", { jobName: "talk", jobQueue: "default", jobDefinition: "talk" });
    logStreamName = (await aws().reaches(jobId, "SUCCEEDED")).container.logStreamName;
  });

  test("GetLogEvents reads from the tail unless told otherwise", async () => {
    const read = async (query: object) => messagesOf(await aws().logs("GetLogEvents", { logStreamName, ...query }));
    expect(await read({ limit: 1 })).toEqual(["unended"]);
    expect(await read({ limit: 1, startFromHead: true })).toEqual(["first"]);
    expect(await read({})).toEqual(["first", " ", "ERROR naïve \uFFFD", "unended"]);
  });

  test("FilterLogEvents finds a term under a prefix", async () => {
    const { events } = await aws().logs("FilterLogEvents", { logStreamNamePrefix: "talk/", filterPattern: "ERROR" });
    expect(events).toMatchObject([{ logStreamName, message: "ERROR naïve \uFFFD", eventId: expect.any(String) }]);
    expect(messagesOf(await aws().logs("FilterLogEvents"))).toContain("unended");
  });

  test("DescribeLogStreams lists by prefix, and by last event", async () => {
    const byPrefix = await aws().logs("DescribeLogStreams", { logStreamNamePrefix: "talk/default/" });
    expect(byPrefix.logStreams).toMatchObject([{ logStreamName }]);
    const newest = await aws().logs("DescribeLogStreams", { orderBy: "LastEventTime", descending: true, limit: 1 });
    expect(newest.logStreams).toMatchObject([{ logStreamName }]);
  });
};
