import { onTestFinished } from "vitest";
import { ServerProcess } from "./server-process.ts";

export { runCli, until } from "./server-process.ts";
export type TestServer = ServerProcess;

type Options = ConstructorParameters<typeof ServerProcess>[0] & { shared?: boolean };

/** Disposed of when the test ends, unless it is `shared`, which leaves that to the caller's `afterAll`. */
export function startTestServer(options: Options = {}) {
  const server = new ServerProcess(options);
  if (!options.shared) onTestFinished(() => server.dispose());
  return server.restart();
}
