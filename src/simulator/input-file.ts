import { createReadStream } from "node:fs";
import { gunzipSync } from "node:zlib";
import { formatBytes } from "../model/quantity.ts";
import { Refusal } from "../model/refusal.ts";

/** Before and after gunzipping. */
const LARGEST_FILE_BYTES = 128 * 2 ** 20;
const ENCODINGS_BY_MARK: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };
const GZIP_MARK = "1f8b";

export interface InputFile {
  /** Its name, as messages give it. */
  readonly file: string;
  /** With no byte order mark, and every line ended by a line feed. */
  readonly text: string;
}

/** Its message starts with the place: `file:` or `file:line:`. */
export class BadFile extends Refusal {
  constructor(place: string, message: string) {
    super("invalid", `${place}: ${message}`);
  }
}

function tooLarge(file: string): BadFile {
  return new BadFile(file, `is over the limit of ${formatBytes(LARGEST_FILE_BYTES)}; use a sample of its rows`);
}

/** It stops at the limit, so an endless source is refused too. */
async function readBytes(file: string, source: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LARGEST_FILE_BYTES) break;
    }
  } catch (error) {
    const { message } = error as Error;
    throw new BadFile(file, `cannot be read: ${/^E[A-Z]+: ([^,]+),/.exec(message)?.[1] ?? message}`);
  }
  if (size > LARGEST_FILE_BYTES) throw tooLarge(file);
  return Buffer.concat(chunks);
}

function gunzip(file: string, bytes: Buffer): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: LARGEST_FILE_BYTES });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(file);
    throw new BadFile(file, `is a damaged gzip file (${(error as Error).message}); copy it again`);
  }
}

/** Reads a text file, plain or gzipped, or standard input for `-`. */
export async function readInputFile(path: string): Promise<InputFile> {
  const file = path === "-" ? "<stdin>" : path;
  const stored = await readBytes(file, path === "-" ? process.stdin : createReadStream(path));
  const bytes = stored.toString("hex", 0, 2) === GZIP_MARK ? gunzip(file, stored) : stored;
  const text = new TextDecoder(ENCODINGS_BY_MARK[bytes.toString("hex", 0, 2)]).decode(bytes);
  if (text.includes("\0")) throw new BadFile(file, "is not a text file; save it as CSV, in UTF-8");
  // Joining files with `cat` leaves their marks at the starts of lines.
  return { file, text: text.replace(/\r\n?/g, "\n").replace(/^\ufeff+/gm, "") };
}
