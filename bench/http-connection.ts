import { connect, type Socket } from "node:net";

export interface HttpReply {
  status: number;
  body: string;
}

/**
 * One kept-alive connection, for one request at a time and replies that state their length. `node:http` spends as much
 * CPU on a call as a bare server does, and the benchmark's client shares the machine.
 */
export class HttpConnection {
  readonly #socket: Socket;
  #received: Buffer = Buffer.alloc(0);
  #waiting: { resolve: (reply: HttpReply) => void; reject: (error: Error) => void } | undefined;

  constructor({ hostname, port }: URL) {
    this.#socket = connect({ host: hostname, port: Number(port), noDelay: true })
      .on("data", (chunk) => this.#receive(chunk))
      .on("error", (error) => this.#waiting?.reject(error))
      .on("close", () => this.#waiting?.reject(new Error("the connection closed before its reply")));
  }

  get isOpen(): boolean {
    return this.#socket.writable;
  }

  send(request: string): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
      this.#socket.write(request);
    });
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(chunk: Buffer): void {
    const received = this.#received.length > 0 ? Buffer.concat([this.#received, chunk]) : chunk;
    this.#received = received;
    const headEnd = received.indexOf("\r\n\r\n");
    if (headEnd < 0) return;
    const head = received.toString("latin1", 0, headEnd);
    const length = head.match(/^content-length: *(\d+)/im)?.[1];
    if (length === undefined) return void this.#socket.destroy(new Error(`a reply has no length: ${head}`));
    const body = received.subarray(headEnd + 4);
    if (body.length < Number(length)) return;
    this.#received = body.subarray(body.length);
    this.#waiting?.resolve({ status: Number(head.split(" ", 2)[1]), body: body.toString() });
  }
}
