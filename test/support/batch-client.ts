import { createHmac, hash } from "node:crypto";
import type { Key, ServerProcess } from "./server-process.ts";

const hmac = (key: string | Buffer, text: string) => createHmac("sha256", key).update(text).digest();

interface Sending {
  key?: Key;
  headers?: Record<string, string>;
  method?: string;
  /** Already in the signature's order and spelling. */
  query?: string;
}

/** Sends what no SDK would: any bytes at all, properly signed. */
export function batchClient(server: ServerProcess) {
  async function send(path: string, payload: unknown, sending: Sending = {}) {
    const { key = server.admin, headers, method = "POST", query = "" } = sending;
    const body = payload === undefined || Buffer.isBuffer(payload) ? payload : JSON.stringify(payload);
    const url = new URL(`${server.admin.endpoint}${path}${query && "?"}${query}`);
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    const scope = `${time.slice(0, 8)}/eu-west-1/batch/aws4_request`;
    const lines = [`host:${url.host}`, `x-amz-date:${time}`, "", "host;x-amz-date", hash("sha256", body ?? "")];
    const canonical = [method, path.replaceAll("%", "%25"), query, ...lines].join("\n");
    const signingKey = scope.split("/").reduce<string | Buffer>(hmac, `AWS4${key.secretAccessKey}`);
    const signature = hmac(signingKey, ["AWS4-HMAC-SHA256", time, scope, hash("sha256", canonical)].join("\n"));
    const parts = `Credential=${key.accessKeyId}/${scope}, SignedHeaders=host;x-amz-date, Signature=${signature.toString("hex")}`;
    const reply = await fetch(url, {
      method,
      body,
      headers: { ...headers, "x-amz-date": time, authorization: `AWS4-HMAC-SHA256 ${parts}` },
    });
    return { status: reply.status, headers: reply.headers, body: await reply.json() };
  }

  const attempt = (operation: string, payload: unknown, sending?: Sending) =>
    send(`/v1/${operation.toLowerCase()}`, payload, sending);

  async function call(operation: string, payload: unknown, sending?: Sending) {
    const { status, body } = await attempt(operation, payload, sending);
    if (status !== 200) throw new Error(`${operation}: ${status} ${body.__type} ${body.message}`);
    return body;
  }

  const tags = (method: string, arn: string, payload?: object, sending?: Sending) =>
    send(`/v1/tags/${encodeURIComponent(arn)}`, payload, { ...sending, method });

  const register = (jobDefinitionName: string, container: object = {}, rest: object = {}, sending?: Sending) =>
    call(
      "RegisterJobDefinition",
      {
        jobDefinitionName,
        type: "container",
        containerProperties: { image: "host", command: ["true"], ...container },
        ...rest,
      },
      sending,
    );

  const submit = async (jobDefinition: string, rest: object = {}, sending?: Sending): Promise<string> =>
    (await call("SubmitJob", { jobName: "job", jobQueue: "default", jobDefinition, ...rest }, sending)).jobId;

  const describe = async (id: string) => (await call("DescribeJobs", { jobs: [id] })).jobs[0];

  return { send, attempt, call, tags, register, submit, describe };
}

export type BatchClient = ReturnType<typeof batchClient>;
