import { execFileSync } from "node:child_process";
import { lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchDirectory } from "../support/scratch.ts";
import { runCli, startTestServer, type TestServer } from "../support/server.ts";

const IMPORTED = { accessKeyId: "AKIAIMPORTED", secretAccessKey: "it's$(false)`x`\\\"" };
const THEIRS = { AWS_ACCESS_KEY_ID: IMPORTED.accessKeyId, AWS_SECRET_ACCESS_KEY: IMPORTED.secretAccessKey };
let server: TestServer;

beforeAll(async () => {
  server = await startTestServer({ shared: true });
  await server.ok("POST", "/keys/import", { name: "ci", ...IMPORTED });
});
afterAll(() => server.dispose());

/** A user with these AWS files and variables, and none of the developer's own. */
function user(variables: object = {}, files: { config?: string; credentials?: string } = {}, target = server) {
  const home = scratchDirectory();
  const [config, credentials] = [join(home, "config"), join(home, "credentials")];
  for (const [name, text] of Object.entries(files)) writeFileSync(join(home, name), text, { mode: 0o640 });
  const inherited = Object.keys(process.env).filter((name) => /^AWS_|_CA_|^SSL_/.test(name));
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    XDG_CONFIG_HOME: home,
    AWS_CONFIG_FILE: config,
    AWS_SHARED_CREDENTIALS_FILE: credentials,
    ...variables,
  };
  const run = (...args: string[]) => target.cli(["env", ...args], { env });
  const plan = async (...args: string[]) => {
    const { stdout, stderr } = await run("--json", ...args);
    return { variables: JSON.parse(stdout), stderr };
  };
  return { home, config, credentials, run, plan };
}

test("it redirects three services and no more, and says what that means for S3", async () => {
  const { endpoint, accessKeyId, secretAccessKey } = server.admin;
  const { variables, stderr } = await user().plan();
  expect(variables).toEqual({
    AWS_ENDPOINT_URL_BATCH: endpoint,
    AWS_ENDPOINT_URL_CLOUDWATCH_LOGS: endpoint,
    AWS_ENDPOINT_URL_STS: endpoint,
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_REGION: "us-east-1",
    AWS_DEFAULT_REGION: "us-east-1",
  });
  expect(stderr).toContain("S3");
});

test("a shell reads any secret back unchanged, and loses its stale token and profile", async () => {
  const { run } = user({
    FAIRLEAD_ENDPOINT: `${server.admin.endpoint}/`,
    FAIRLEAD_ACCESS_KEY_ID: IMPORTED.accessKeyId,
    FAIRLEAD_SECRET_ACCESS_KEY: IMPORTED.secretAccessKey,
  });
  const script =
    'eval "$1"; printf "%s|" "$AWS_SECRET_ACCESS_KEY" "$AWS_SESSION_TOKEN$AWS_PROFILE" "$AWS_ENDPOINT_URL_BATCH"';
  const env = { PATH: process.env.PATH, AWS_SESSION_TOKEN: "stale", AWS_PROFILE: "work" };
  const seen = execFileSync("sh", ["-ec", script, "sh", (await run()).stdout], { env, encoding: "utf8" });
  expect(seen).toBe(`${IMPORTED.secretAccessKey}||${server.admin.endpoint}|`);
  expect((await run("--shell", "fish")).stdout).toContain("set -gx AWS_SECRET_ACCESS_KEY 'it\\'s$(false)`x`\\\\\"';\n");
});

test("credentials that the server refuses are overridden with a warning, or kept when asked", async () => {
  const files = {
    config: "[profile work]\nregion = eu-north-1\n",
    credentials: "[work]\naws_access_key_id = AKIAIMPORTED\naws_secret_access_key = another\n",
  };
  const { plan } = user({ AWS_PROFILE: "work" }, files);
  expect(await plan()).toMatchObject({
    variables: { AWS_ACCESS_KEY_ID: server.admin.accessKeyId, AWS_PROFILE: null, AWS_DEFAULT_REGION: "eu-north-1" },
    stderr: expect.stringMatching(/^warning: .*the profile work.*S3.*keys import/),
  });
  const kept = await plan("--keep-credentials");
  expect(Object.keys(kept.variables).filter((name) => /KEY|PROFILE/.test(name))).toEqual([]);
  expect(kept.stderr).toContain("does not accept your key AKIAIMPORTED");
});

test("an imported key is kept, and so is STS for someone who assumes roles", async () => {
  const simple = await user({ ...THEIRS, AWS_REGION: "eu-west-2" }).plan();
  expect(Object.keys(simple.variables).filter((name) => !name.includes("ENDPOINT"))).toEqual(["AWS_DEFAULT_REGION"]);
  expect(simple.variables).toMatchObject({
    AWS_DEFAULT_REGION: "eu-west-2",
    AWS_ENDPOINT_URL_STS: server.admin.endpoint,
  });

  const config = "[profile deploy]\nrole_arn = arn:aws:iam::123456789012:role/deploy\n";
  const { plan } = user(THEIRS, { config });
  expect((await plan()).variables).not.toHaveProperty("AWS_ENDPOINT_URL_STS");
  expect((await plan("--sts")).variables).toHaveProperty("AWS_ENDPOINT_URL_STS");
  expect((await user({}, { config }).plan()).stderr).toContain("--no-sts");
  const again = await user({ AWS_ENDPOINT_URL_STS: server.admin.endpoint }).plan("--no-sts");
  expect(again.variables.AWS_ENDPOINT_URL_STS).toBeNull();
});

test("the key of an earlier login is replaced, though the server accepts it", async () => {
  const { accessKeyId, secretAccessKey } = await server.ok("POST", "/keys", { name: "earlier" });
  const { plan } = user({ AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey });
  expect(await plan()).toMatchObject({ variables: { AWS_ACCESS_KEY_ID: server.admin.accessKeyId }, stderr: "" });
});

test("a profile is added and updated, and all else in the files stays", async () => {
  const before = "# mine\r\n[default]\r\ns3 =\r\n  region = nested\r\n\r\n[profile work]\r\nregion = eu-north-1";
  const { home, config, credentials, run } = user({}, { config: before });
  writeFileSync(join(home, "linked"), "[default]\naws_access_key_id = A\n", { mode: 0o644 });
  symlinkSync(join(home, "linked"), credentials);
  expect(await run("--profile", "lab")).toMatchObject({ code: 0, stdout: "" });

  const { endpoint, accessKeyId, secretAccessKey } = server.admin;
  const service = (name: string) => `${name} =\n  endpoint_url = ${endpoint}\n`;
  const services = `\n[services fairlead-lab]\n${service("batch")}${service("cloudwatch_logs")}`;
  const profile = "services = fairlead-lab\nregion = us-east-1\n";
  expect(readFileSync(config, "utf8")).toBe(`${before}\n\n[profile lab]\n${profile}${services}${service("sts")}`);

  writeFileSync(config, readFileSync(config, "utf8").replace(profile, `${profile}output = text\n`));
  await run("--profile", "lab", "--no-sts");
  expect(readFileSync(config, "utf8")).toBe(`${before}\n\n[profile lab]\noutput = text\n${profile}${services}`);
  expect(readFileSync(credentials, "utf8")).toBe(
    `[default]\naws_access_key_id = A\n\n[lab]\naws_access_key_id = ${accessKeyId}\naws_secret_access_key = ${secretAccessKey}\n`,
  );
  expect(lstatSync(credentials).isSymbolicLink()).toBe(true);
  expect([config, credentials].map((path) => statSync(path).mode & 0o777)).toEqual([0o640, 0o600]);
});

test("someone else's profile, a bad name and a path that is no file are refused", async () => {
  const files = { config: "[profile work]\n", credentials: "[keys]\naws_access_key_id = A\n" };
  const { home, config, credentials, run } = user({}, files);
  const codes = [];
  for (const name of ["work", "keys", "default", "a]b"]) codes.push((await run("--profile", name)).code);
  expect(codes).toEqual([1, 1, 2, 2]);
  expect([config, credentials].map((path) => readFileSync(path, "utf8"))).toEqual(Object.values(files));
  expect((await user({ AWS_CONFIG_FILE: home }).run("--profile", "lab")).stderr).toContain("is not a file");
});

test("a private certificate is trusted beside those that were trusted before", async () => {
  const directory = scratchDirectory();
  const [cert, key, bundle] = ["cert.pem", "key.pem", "bundle.pem"].map((name) => join(directory, name));
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  const options = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", cert, "-keyout", key, ...subject];
  execFileSync("openssl", options, { stdio: "ignore" });
  writeFileSync(bundle, "# the company's\n");
  const sealed = await startTestServer({ args: ["--tls-cert", cert, "--tls-key", key] });
  const { variables } = await user({ ...THEIRS, AWS_CA_BUNDLE: bundle }, {}, sealed).plan();
  expect(readFileSync(variables.AWS_CA_BUNDLE, "utf8")).toBe(`# the company's\n${readFileSync(cert, "utf8")}`);
  expect(variables.NODE_EXTRA_CA_CERTS).toBe(cert);
  const { AWS_CA_BUNDLE } = (await user({}, {}, sealed).plan()).variables;
  expect(readFileSync(AWS_CA_BUNDLE, "utf8").split("BEGIN CERTIFICATE").length).toBeGreaterThan(10);
});

test("with no server it prints nothing for a shell to run", async () => {
  expect(await runCli(["env", "--data", scratchDirectory()])).toMatchObject({ code: 1, stdout: "" });
});
