import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { requireSandbox } from "../support/accounts.ts";
import { awaitFile, scratchDirectory } from "../support/scratch.ts";
import { startTestServer, until } from "../support/server.ts";

test.each(["stays up", "is killed meanwhile"])(
  "a full disk refuses new work and loses none, when the server %s",
  async (fate) => {
    requireSandbox();
    const workingDir = scratchDirectory();
    const disk = join(workingDir, "disk");
    mkdirSync(disk);
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]);
    onTestFinished(() => void execFileSync("umount", ["--lazy", disk]));
    const server = await startTestServer({ dataDirectory: join(disk, "data"), args: ["--cpus", "2"] });
    const submit = (code: number) =>
      server.submit({
        workingDir,
        command: ["sh", "-c", `echo ${code}; ${awaitFile("go")}; echo ${code} >> ran; exit ${code}`],
      });
    const ids = [await submit(0), await submit(1), await submit(2), await submit(3)];
    await until(async () => (await server.log(ids[0])) && (await server.log(ids[1])));

    expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(2 ** 24))).toThrow("ENOSPC");
    expect(await server.cli(["submit", "--", "true"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("disk is full"),
    });
    writeFileSync(join(workingDir, "ran"), "");
    writeFileSync(join(workingDir, "go"), "");
    await until(() => readFileSync(join(workingDir, "ran"), "utf8").length === 4);
    await until(() => server.output.includes("a transaction failed"));
    expect((await server.ok("GET", `/jobs/${ids[3]}`)).status).toBe("RUNNABLE");

    if (fate !== "stays up") await server.kill();
    rmSync(join(disk, "filler"));
    if (fate !== "stays up") await server.restart();
    for (const [exitCode, id] of ids.entries()) {
      expect(await server.finished(id)).toMatchObject({ exitCode, attempts: 1 });
      expect(await server.log(id)).toBe(`${exitCode}\n`);
    }
    expect(readFileSync(join(workingDir, "ran"), "utf8").trim().split("\n").sort()).toEqual(["0", "1", "2", "3"]);
    expect(await server.jobs()).toHaveLength(4);
    expect((await server.cli(["run", "--", "echo", "again"])).stdout).toBe("again\n");
  },
);
