import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { sharedServer } from "../support/aws-fixtures.ts";
import { jsonFromShell } from "../support/aws-shell.ts";
import { definition } from "../support/documents.ts";

const server = sharedServer();

/** A way to the server that breaks its first connection just as the reply arrives. */
async function startLossyLink() {
  const link = { endpoint: "", connections: 0 };
  const proxy = createServer((client) => {
    const upstream = connect(Number(new URL(server.admin.endpoint).port), "127.0.0.1");
    client.on("error", () => undefined).on("close", () => upstream.destroy());
    client.pipe(upstream);
    if (link.connections++ > 0) upstream.pipe(client);
    else upstream.once("data", () => client.resetAndDestroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  link.endpoint = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return link;
}

test.each([
  ["cli", "aws batch submit-job --job-name cli --job-queue default --job-definition once"],
  [
    "boto3",
    `python -c 'import boto3, json
print(json.dumps(boto3.client("batch").submit_job(jobName="boto3", jobQueue="default", jobDefinition="once")))'`,
  ],
  [
    "sdk",
    `node -e 'const { Batch } = require("@aws-sdk/client-batch");
new Batch().submitJob({ jobName: "sdk", jobQueue: "default", jobDefinition: "once" }).then(JSON.stringify).then(console.log)'`,
  ],
])("when a reply is lost, the %s client's own retry gets the same job", async (name, command) => {
  await server.apply(definition("once", { command: ["true"] }));
  const link = await startLossyLink();
  const script = `eval "$(fairlead env)"; AWS_ENDPOINT_URL_BATCH=${link.endpoint} ${command}`;
  const { jobId } = await jsonFromShell(server, script);
  expect(link.connections).toBe(2);
  expect(await server.jobs(`name=${name}`)).toMatchObject([{ id: jobId }]);
});
