import picocolors from "picocolors";
import { printable } from "./text.ts";

export type Colors = ReturnType<typeof picocolors.createColors>;

/** Whoever read our output has gone, as `head` does. */
export class PipeClosed extends Error {}

const READER_GONE = new Set(["EPIPE", "EIO", "ECONNRESET", "ERR_STREAM_DESTROYED"]);

/** Whether the stream is a terminal that can be drawn on. */
export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

function colorsFor(stream: NodeJS.WriteStream): Colors {
  return picocolors.createColors(isTerminal(stream) && !process.env.NO_COLOR);
}

export const colors: Colors = colorsFor(process.stdout);
export const errorColors: Colors = colorsFor(process.stderr);

export function watchStreams(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (READER_GONE.has(error.code ?? "")) return;
    note(`error: cannot write the output: ${error.message}`);
    process.exit(1);
  });
  // With standard error gone there is nobody left to tell.
  process.stderr.on("error", () => {});
}

export async function flushStreams(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) {
    await new Promise((resolve) => stream.write("", resolve));
  }
}

/** Resolves once the bytes are written, so that a slow reader slows the source. */
export function writeBytes(stream: NodeJS.WriteStream, bytes: Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    stream.write(bytes, (error?: NodeJS.ErrnoException | null) => {
      if (error) reject(READER_GONE.has(error.code ?? "") ? new PipeClosed() : error);
      else resolve();
    });
  });
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Words for a person, kept out of what a script reads. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** A suggestion that would only be noise in a script. */
export function hint(text: string): void {
  if (process.stderr.isTTY) note(errorColors.dim(text));
}

export function warn(warnings: Iterable<string>): void {
  for (const warning of warnings) note(`${errorColors.yellow("warning:")} ${printable(warning)}`);
}
