import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

/** The system's own. Its headless shell is the same engine without windows, and opens a page in half the time. */
export function launchChromium(): Promise<Browser> {
  const search = "command -v chromium-headless-shell || command -v chromium";
  const executablePath = execFileSync("sh", ["-c", search], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
