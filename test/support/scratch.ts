import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A directory that is deleted when the test ends. */
export function scratchDirectory(mode = 0o700) {
  const directory = mkdtempSync(join(tmpdir(), "fairlead-scratch-"));
  chmodSync(directory, mode);
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Shell text that waits until a file exists, so that a test decides when a job goes on. */
export const awaitFile = (path: string) => `until [ -e '${path}' ]; do sleep 0.02; done`;
