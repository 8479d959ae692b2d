import { createHash, createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import type { KeyPair } from "../../server/auth/new-key.ts";
import type { Target } from "../client/credentials.ts";
import { connectionFailure } from "../client/transport.ts";

const PATIENCE_MS = 30_000;
const BODY = "Action=GetCallerIdentity&Version=2011-06-15";

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function hmac(key: Buffer, text: string): Buffer {
  return createHmac("sha256", key).update(text).digest();
}

function statusOfPost(target: Target, url: URL, headers: Record<string, string>): Promise<number | undefined> {
  const options = { method: "POST", headers, signal: AbortSignal.timeout(PATIENCE_MS) };
  const request =
    url.protocol === "http:"
      ? httpRequest(url, options)
      : httpsRequest(url, { ...options, ca: target.caFile && readFileSync(target.caFile) });
  return new Promise((resolve, reject) => {
    request.on("response", (response) => resolve(response.resume().statusCode));
    request.on("error", (error) => reject(connectionFailure(target, error)));
    request.end(BODY);
  });
}

/** Asks with a signature, so that a secret which may be a real one of AWS's never leaves this machine. */
export async function isAccepted(target: Target, { accessKeyId, secretAccessKey }: KeyPair): Promise<boolean> {
  if (!/^[\w.-]+$/.test(accessKeyId)) return false;
  const url = new URL(target.endpoint);
  const timestamp = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const scope = `${timestamp.slice(0, 8)}/us-east-1/sts/aws4_request`;
  const canonical = `POST\n/\n\nhost:${url.host}\nx-amz-date:${timestamp}\n\nhost;x-amz-date\n${sha256(BODY)}`;
  const signingKey = scope.split("/").reduce(hmac, Buffer.from(`AWS4${secretAccessKey}`));
  const signature = hmac(signingKey, `AWS4-HMAC-SHA256\n${timestamp}\n${scope}\n${sha256(canonical)}`).toString("hex");
  const headers = {
    authorization: `AWS4-HMAC-SHA256 Credential=${accessKeyId}/${scope}, SignedHeaders=host;x-amz-date, Signature=${signature}`,
    "content-type": "application/x-www-form-urlencoded",
    "x-amz-date": timestamp,
  };
  return (await statusOfPost(target, url, headers)) === 200;
}
