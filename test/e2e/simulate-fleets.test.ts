import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { fleet } from "../support/documents.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { startTestServer } from "../support/server.ts";
import { runCli, until } from "../support/server-process.ts";

const EXAMPLE = resolve("examples/fleets/compare");
const HEADER = "size,region,vcpus,memory_gib,usd_hour,spot_usd_hour\n";
const FILES = { prices: "prices.csv", availability: [{ size: "m.big", zone: "a", file: "a.json" }] };
const traceOf = (data: unknown[]) => JSON.stringify({ metadata: { gap_seconds: 1800 }, data });
const fleetOf = (rest = {}, files: object = FILES) =>
  JSON.stringify(
    fleet("burst", {
      scaleWithQueue: true,
      vmSizesProfile: [{ name: "m.big" }],
      spotPriorityProfile: { capacity: 2 },
      provider: { simulated: { files } },
      ...rest,
    }),
  );

/** The fleet and its files are in a folder below the one that commands run in. */
function folderWith(files: Record<string, string | Buffer> = {}) {
  const cwd = scratchDirectory();
  const all = {
    "fleet.json": fleetOf(),
    "prices.csv": `${HEADER}m.big,east,4,16,3.060,1.020\nm.odd,east,,,,\n`,
    "a.json": traceOf([1, 0, 1, 1, 1, 1]),
    ...files,
  };
  mkdirSync(join(cwd, "config"));
  for (const [name, text] of Object.entries(all)) writeFileSync(join(cwd, "config", name), text);
  writeFileSync(join(cwd, "jobs.csv"), "user,submit,runtime,cpus\nada,0,3600,4\n");
  return cwd;
}

const simulate = (files = {}, ...more: string[]) =>
  runCli(["simulate", "jobs.csv", "--config", "config/fleet.json", "--json", ...more], { cwd: folderWith(files) });

test("the example compares costs in JSON, the tables and the page", async () => {
  const page = join(scratchDirectory(), "page.html");
  const words = ["simulate", "jobs.csv", "--config", "on-demand.yaml", "--compare", "spot.yaml"];
  const { stdout } = await runCli([...words, "--html", page], { cwd: EXAMPLE });
  for (const text of [stdout, readFileSync(page, "utf8")]) {
    expect(text).toMatch(/B costs \$[\d.]+ less/);
    expect(text).toContain("Cost of lost work");
  }
  const { comparison, ...first } = JSON.parse((await runCli([...words, "--json"], { cwd: EXAMPLE })).stdout);
  expect(first).toMatchObject({ jobs: 100, saving: 0, evictions: 0 });
  expect(comparison).toMatchObject({ jobs: 100, change: { cost: expect.closeTo(comparison.cost - first.cost) } });
  const ofShares = comparison.shares.reduce((sum: number, { cost }: { cost: number }) => sum + cost, 0);
  expect(ofShares + comparison.idleCost).toBeCloseTo(comparison.cost);
});

test("the example's cheapest VMs are evicted more often than those that the default picks", async () => {
  const words = ["simulate", "jobs.csv", "--config", "spot.yaml", "--compare", "lowest-price.yaml", "--json"];
  const { comparison, ...first } = JSON.parse((await runCli(words, { cwd: EXAMPLE })).stdout);
  expect(comparison.jobs).toBe(100);
  expect(comparison.evictions).toBeGreaterThan(first.evictions);
});

test.each([
  ["as a script writes them", {}],
  [
    "as a spreadsheet saves them",
    {
      "prices.csv": Buffer.from(
        "\ufeffPrices\r\nType;vCPUs;Memory GiB;Price;Spot saving percent\r\nm.big;4;16,0;$3,060;66,667%\r\n;;;;\r\n",
        "utf16le",
      ),
      "a.json": gzipSync(traceOf([1, 0, 1, 1, 1, 1])),
    },
  ],
])("prices and availability come from files beside the fleet's own, %s", async (_how, files) => {
  const { stdout, stderr } = await simulate(files);
  expect(JSON.parse(stdout), stderr).toMatchObject({
    jobs: 1,
    evictions: 1,
    saving: expect.closeTo(2 / 3),
    lostCost: expect.closeTo((1.02 * 28) / 60),
  });
});

test("a side with no fleet has only its own nodes, and costs nothing", async () => {
  const words = ["simulate", "jobs.csv", "--compare", "config/fleet.json", "--cpus", "4", "--json"];
  const { cost, comparison } = JSON.parse((await runCli(words, { cwd: folderWith() })).stdout);
  expect(cost).toBeUndefined();
  expect(comparison).toMatchObject({ cost: 0, meanWaitSeconds: 0, change: { cost: 0 } });
});

test.each([
  [{ "fleet.json": fleetOf({}, { prices: "nowhere.csv" }) }, "config/nowhere.csv: cannot be read"],
  [{ "fleet.json": fleetOf({}, { price: "prices.csv" }) }, /fleet.json:1: .*files.*did you mean "prices"/],
  [{ "fleet.json": fleetOf({ vmSizesProfile: [{ name: "m.bog" }] }) }, 'has no size "m.bog"; did you mean "m.big"'],
  [{ "fleet.json": fleetOf({ spotPriorityProfile: { capacity: 1, maxPricePerVM: 1 } }) }, "the lowest is $1.02"],
  [{ "prices.csv": `${HEADER}m.big,east,4,16,cheap,1\n` }, 'prices.csv:2: usd_hour: "cheap" is not a number'],
  [
    { "prices.csv": `${HEADER.replaceAll(",", ";")}m.big;east;4;1.024;3,5;1\n` },
    'prices.csv:2: memory_gib: "1.024" may have thousands or decimals; write 1024 or 1.0240',
  ],
  [{ "prices.csv": `${HEADER}m.big,east,4,16,3,1\nm.big,west,4,16,3,1\n` }, "name one in files.region"],
  [{ "prices.csv": `${HEADER}m.big,east,4,16,3,1\nm.big,east,4,16,3,1\n` }, "prices.csv:3: size: m.big has an earlier"],
  [{ "a.json": traceOf([1, -1]) }, 'a.json: data[1]: "-1" is no count'],
  [{ "a.json": '{"metadata": {' }, "a.json: is not JSON"],
  [{ "a.json": traceOf([0]) }, "fleet burst could buy nothing: the cloud has no capacity"],
])("bad input %# is refused with its place and mend", async (files, message) => {
  expect(await simulate(files)).toMatchObject({
    code: 2,
    stdout: "",
    stderr: typeof message === "string" ? expect.stringContaining(message) : expect.stringMatching(message),
  });
});

test("a fleet on a real cloud is refused, with what to do", async () => {
  const config = resolve("examples/fleets/aws/fleet.yaml");
  const { code, stderr } = await runCli(["simulate", "jobs.csv", "--config", config], { cwd: EXAMPLE });
  expect(code).toBe(2);
  expect(stderr).toMatch(/\.yaml:\d+: spec.provider: .*make the provider `simulated`/);
});

test("`apply` sends what the files hold, and the example runs on a server", async () => {
  const server = await startTestServer({ shared: true });
  onTestFinished(() => server.dispose());
  const path = join(folderWith({ "fleet.json": fleetOf({ scaleWithQueue: false }) }), "config/fleet.json");
  const applied = await server.cli(["apply", "-f", path, "-f", resolve("examples/fleets/simulated.yaml")]);
  expect(applied.code, applied.stderr).toBe(0);
  const fleets = async () => JSON.parse((await server.cli(["fleets", "--json"])).stdout);
  await until(async () => (await fleets()).every(({ vms }: { vms: [] }) => vms.length > 0), "both fleets to buy");
  expect((await fleets())[0]).toMatchObject({ name: "burst", vms: [{ size: "m.big", pricePerHour: 1.02 }] });
});
