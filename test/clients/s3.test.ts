import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { sharedServer } from "../support/aws-fixtures.ts";
import { jsonFromShell, spawnShell } from "../support/aws-shell.ts";
import { until } from "../support/server.ts";

const server = sharedServer();

/** Resolves with its address. */
function startMoto() {
  const moto = spawnShell(server, "exec moto_server --host 127.0.0.1 --port 0 2>&1");
  const exited = once(moto, "exit");
  onTestFinished(async () => {
    moto.kill();
    await exited;
  });
  let output = "";
  moto.stdout.on("data", (chunk) => {
    output += chunk;
  });
  return until(() => {
    if (moto.exitCode !== null) throw new Error(`moto exited: ${output}`);
    return output.match(/(http:\/\/127\.0\.0\.1:\d+)\D/)?.[1];
  }, "moto to listen") as Promise<string>;
}

test("one script and one imported key use Fairlead for Batch, and leave S3 where it was", async () => {
  // The global endpoint stands for AWS: whatever `fairlead env` does not redirect goes there.
  const team = {
    AWS_ENDPOINT_URL: await startMoto(),
    AWS_ACCESS_KEY_ID: "AKIADUMMYTEAMKEY0001",
    AWS_SECRET_ACCESS_KEY: "dummy/secret+of/the+team/000000000000000",
    AWS_DEFAULT_REGION: "us-east-1",
  };
  const script = `
    fairlead keys import team --admin --share genomics >&2
    export FAIRLEAD_ENDPOINT=${server.admin.endpoint}
    export FAIRLEAD_ACCESS_KEY_ID=$AWS_ACCESS_KEY_ID FAIRLEAD_SECRET_ACCESS_KEY=$AWS_SECRET_ACCESS_KEY
    eval "$(fairlead env)"
    python "$PROGRAMS/with_s3.py"`;
  const report = await jsonFromShell(server, script, team);

  expect(report).toMatchObject({ result: "FAIR SHARES", accessKeyId: team.AWS_ACCESS_KEY_ID });
  expect(await server.ok("GET", `/jobs/${report.jobId}`)).toMatchObject({ status: "SUCCEEDED", share: "genomics" });
});
