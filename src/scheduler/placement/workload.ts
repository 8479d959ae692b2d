import type { JobShape } from "../../model/job-shape.ts";
import type { Resources } from "../../model/resources.ts";

/** Never changed, and seldom replaced: a new one makes every ranking that reads it start again. */
export interface WorkloadSummary {
  readonly jobs: number;
  readonly meanCpuMillis: number;
  readonly meanGpuMillis: number;
}

/** What one group has been sent so far. */
export class Workload {
  summary: WorkloadSummary = { jobs: 0, meanCpuMillis: 0, meanGpuMillis: 0 };
  #jobs = 0;
  #cpuMillis = 0;
  #gpuMillis = 0;

  observe({ cpuMillis, gpuMillis }: Resources, _shape: JobShape): void {
    const jobs = ++this.#jobs;
    this.#cpuMillis += cpuMillis;
    this.#gpuMillis += gpuMillis;
    if (jobs < 2 * this.summary.jobs) return;
    this.summary = { jobs, meanCpuMillis: this.#cpuMillis / jobs, meanGpuMillis: this.#gpuMillis / jobs };
  }
}
