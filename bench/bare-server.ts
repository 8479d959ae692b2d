// usage: bare-server.ts DATABASE
// The least that a durable SubmitJob can do: parse the body, insert one row and reply. Prints its address.
import { randomUUID } from "node:crypto";
import Database from "better-sqlite3";
import Fastify from "fastify";

const database = new Database(process.argv[2]);
database.pragma("journal_mode = WAL");
database.pragma("synchronous = FULL");
database.exec("CREATE TABLE jobs (id TEXT PRIMARY KEY, request TEXT)");
const insert = database.prepare("INSERT INTO jobs VALUES (?, ?)");

const server = Fastify();
server.post<{ Body: { jobName: string } }>("/v1/submitjob", ({ body }) => {
  const jobId = randomUUID();
  insert.run(jobId, JSON.stringify(body));
  return { jobId, jobName: body.jobName, jobArn: `arn:aws:batch:us-east-1:000000000000:job/${jobId}` };
});
console.log(await server.listen({ host: "127.0.0.1", port: 0 }));
