import { resolve } from "node:path";

/** A file or folder of other people's data, which is kept outside the repository. */
export function datasetPath(...parts: string[]): string {
  return resolve(process.env.FAIRLEAD_DATASETS ?? "../shared/data", ...parts);
}
