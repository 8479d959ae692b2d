import { createHmac, hash, randomUUID } from "node:crypto";
import type { Key } from "../test/support/server-process.ts";
import { HttpConnection } from "./http-connection.ts";

const hmac = (key: string | Buffer, text: string): Buffer => createHmac("sha256", key).update(text).digest();

/** Sends Batch calls with an SDK's headers and signature. An SDK itself would take more CPU than the server does. */
export class SigningClient {
  readonly #url: URL;
  readonly #key: Key;
  readonly #idle: HttpConnection[] = [];
  readonly #signingKeys = new Map<string, string | Buffer>();

  constructor(endpoint: string, key: Key) {
    this.#url = new URL(endpoint);
    this.#key = key;
  }

  /** Throws unless the reply is a 200. */
  async call<Reply>(operation: string, parameters: object): Promise<Reply> {
    const connection = this.#takeConnection();
    try {
      const request = this.#request(`/v1/${operation.toLowerCase()}`, JSON.stringify(parameters));
      const { status, body } = await connection.send(request);
      if (status !== 200) throw new Error(`${operation}: ${status} ${body}`);
      return JSON.parse(body);
    } finally {
      this.#idle.push(connection);
    }
  }

  close(): void {
    for (const connection of this.#idle.splice(0)) connection.close();
  }

  #takeConnection(): HttpConnection {
    for (let connection = this.#idle.pop(); connection; connection = this.#idle.pop()) {
      if (connection.isOpen) return connection;
    }
    return new HttpConnection(this.#url);
  }

  #request(path: string, body: string): string {
    const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
    const scope = `${time.slice(0, 8)}/us-east-1/batch/aws4_request`;
    const bodyHash = hash("sha256", body);
    // In the order that the signature wants.
    const headers = {
      "amz-sdk-invocation-id": randomUUID(),
      "amz-sdk-request": "attempt=1; max=3",
      "content-length": String(Buffer.byteLength(body)),
      "content-type": "application/json",
      host: this.#url.host,
      "x-amz-content-sha256": bodyHash,
      "x-amz-date": time,
    };
    const names = Object.keys(headers).join(";");
    const lines = Object.entries(headers).map(([name, value]) => `${name}:${value}`);
    const canonical = ["POST", path, "", ...lines, "", names, bodyHash].join("\n");
    const signed = ["AWS4-HMAC-SHA256", time, scope, hash("sha256", canonical)].join("\n");
    const signature = hmac(this.#signingKey(scope), signed).toString("hex");
    const parts = `Credential=${this.#key.accessKeyId}/${scope}, SignedHeaders=${names}, Signature=${signature}`;
    return [`POST ${path} HTTP/1.1`, ...lines, `authorization:AWS4-HMAC-SHA256 ${parts}`, "", body].join("\r\n");
  }

  #signingKey(scope: string): string | Buffer {
    const key =
      this.#signingKeys.get(scope) ??
      scope.split("/").reduce<string | Buffer>(hmac, `AWS4${this.#key.secretAccessKey}`);
    this.#signingKeys.set(scope, key);
    return key;
  }
}
