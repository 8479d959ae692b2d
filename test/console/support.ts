import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../support/chromium.ts";
import type { Key, ServerProcess } from "../support/server-process.ts";

const NARROW = { width: 360, height: 740 };
/** For any one step. Only a loaded machine needs it. */
const PATIENCE_MS = 60_000;

export const eventually = <Value>(read: () => Promise<Value>) => expect.poll(read, { timeout: PATIENCE_MS });

let launched: Promise<Browser> | undefined;
afterAll(async () => (await launched)?.close());

/** A page of the system's Chromium, with cookies and storage of its own. It closes when the test ends. */
export async function newPage(options: BrowserContextOptions = {}) {
  launched ??= launchChromium();
  const context = await (await launched).newContext(options);
  context.setDefaultTimeout(PATIENCE_MS);
  onTestFinished(() => context.close());
  return context.newPage();
}

export interface ConsoleOptions extends BrowserContextOptions {
  /** Who signs in: the admin unless given, and nobody if null. */
  key?: Key | null;
  /** Browser errors that the test causes on purpose, such as /status of 404/. */
  expectedErrors?: RegExp;
}

/** Opens `path`, which is below /console. The test fails on any error in the browser, or any request to elsewhere. */
export async function openConsole(server: ServerProcess, path = "/", options: ConsoleOptions = {}) {
  const { key = server.admin, expectedErrors, ...contextOptions } = options;
  const { endpoint } = server.admin;
  const page = await newPage({ baseURL: endpoint, ...contextOptions });
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(String(error.stack)));
  page.on("console", (message) => {
    const text = `${message.text()} (${message.location().url})`;
    if (message.type() === "error" && !expectedErrors?.test(text)) complaints.push(text);
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== endpoint) complaints.push(`a request to ${request.url()}`);
  });
  onTestFinished(() => expect(complaints).toEqual([]));

  const link = key && (await server.ok("POST", "/sign-in-links", {}, key));
  await page.goto(`/console${path}${link ? `#sign-in=${link.token}` : ""}`);
  await page.getByRole("heading", { level: 1 }).waitFor();
  return page;
}

/** No serious or critical finding by axe, in either theme. */
export async function expectAccessible(page: Page) {
  // Evaluated, because the page's policy would refuse it as a script element.
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const findings = [];
  for (const [colorScheme, options] of [
    ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }],
    ["light", {}],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    const run = `axe.run(${JSON.stringify({ ...options, resultTypes: ["violations"], preload: false })})`;
    const { violations } = await page.evaluate<axe.AxeResults>(run);
    for (const { id, impact, nodes } of violations) {
      if (impact !== "serious" && impact !== "critical") continue;
      findings.push(...nodes.map(({ html, failureSummary }) => ({ colorScheme, id, html, failureSummary })));
    }
  }
  expect(findings).toEqual([]);
}

/** The page as a whole does not scroll sideways in a narrow window. */
export async function expectFitsNarrow(page: Page) {
  const before = page.viewportSize();
  await page.setViewportSize(NARROW);
  await eventually(() => page.evaluate("document.documentElement.scrollWidth")).toBe(NARROW.width);
  if (before) await page.setViewportSize(before);
}
