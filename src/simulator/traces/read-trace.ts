import { BadFile, readInputFile } from "../input-file.ts";
import type { Trace } from "../trace.ts";
import type { TraceOptions } from "./options.ts";
import { readSwf, swfLayoutOf } from "./swf.ts";

const LARGEST_TRACE_BYTES = 16 * 2 ** 30;

/** Reads a job log, or standard input for `-`. The content tells the format. */
export async function readTrace(path: string, options: TraceOptions = {}): Promise<Trace> {
  return readInputFile(path, { mostBytes: LARGEST_TRACE_BYTES, onProgress: options.onProgress }, (input) => {
    const swf = swfLayoutOf(input);
    if (!swf) throw new BadFile(input.file, "is not in the Standard Workload Format");
    return readSwf(input, swf, options);
  });
}
