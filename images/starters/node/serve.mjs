// Speaks the harness's protocol for verifier.mjs. There is nothing to change here.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createReadStream, fstatSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";

const [STDIN, STDOUT, STDERR, REQUESTS, REPLIES] = [0, 1, 2, 3, 4];
const BATCH_SIZE = 32; // The most requests that a batch function gets at once, unless verifier.mjs exports its own.

// Node can't move its own stdout, so the verifier runs in a child that has the protocol on private
// descriptors. Whatever JavaScript or native code prints there goes to stderr.
function supervise() {
  const child = spawnSync(process.execPath, [...process.execArgv, process.argv[1], "--child"], {
    stdio: ["ignore", STDERR, STDERR, STDIN, STDOUT],
  });
  if (child.error) throw child.error;
  process.exit(child.status ?? 128 + constants.signals[child.signal]);
}

const encode = (message) => JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n";

async function replyTo({ id, method, params }, handler) {
  if (!handler) return encode({ id, error: { code: -32601, message: `verifier.mjs does not export ${method}` } });
  try {
    return encode({ id, result: (await handler(params)) ?? null });
  } catch (error) {
    // It costs this request, and not the process.
    console.error(error);
    return encode({ id, error: { code: -32000, message: String(error).slice(0, 1000) } });
  }
}

// If the batch function fails, it gets each request alone, so that a bad one costs only itself.
async function repliesTo(requests, batch) {
  const resultsOf = async (all) => {
    const results = await batch(structuredClone(all));
    if (results?.length !== all.length) throw new Error("A batch function must return one result for each request.");
    return results;
  };
  if (requests.length > 1) {
    try {
      const results = await resultsOf(requests.map(({ params }) => params));
      return requests.map(({ id }, at) => encode({ id, result: results[at] ?? null })).join("");
    } catch (error) {
      console.error(error);
    }
  }
  let replies = "";
  for (const request of requests) replies += await replyTo(request, async (params) => (await resultsOf([params]))[0]);
  return replies;
}

// It reads in the background: so that requests gather into batches, and the model's replies arrive meanwhile.
class Inbox {
  requests = [];
  #chats = new Map();
  #wake = () => {};

  constructor() {
    // Reading a pipe as a file would block a thread, and a verifier that throws or exits would wait for it.
    const source = fstatSync(REQUESTS);
    const piped = source.isFIFO() || source.isSocket();
    const input = piped ? new Socket({ fd: REQUESTS, writable: false }) : createReadStream("", { fd: REQUESTS });
    const lines = createInterface({ input });
    lines.on("line", (line) => this.#sort(JSON.parse(line)));
    lines.on("close", () => this.#sort({ method: "shutdown" }));
  }

  async waitForRequest() {
    while (!this.requests.length) await new Promise((resolve) => (this.#wake = resolve));
    return this.requests[0];
  }

  // The harness's reply, with a `result` or an `error`.
  chat(params) {
    const id = randomUUID();
    writeFileSync(REPLIES, encode({ id, method: "chat", params }));
    return new Promise((resolve) => this.#chats.set(id, resolve));
  }

  #sort(message) {
    if (message.method) {
      this.requests.push(message);
      return this.#wake();
    }
    this.#chats.get(message.id)?.(message);
    this.#chats.delete(message.id);
  }
}

// Offer the run's model as an OpenAI-compatible API on loopback, and point clients at it.
async function serveModel(inbox) {
  const { createServer } = await import("node:http");
  const base = `/${randomUUID()}/v1`; // Outside a container, other users share the loopback.
  const server = createServer(async (request, response) => {
    const send = (status, kind, body) => response.writeHead(status, { "Content-Type": kind }).end(body);
    const refuse = (status, message) =>
      send(status, "application/json", JSON.stringify({ error: { message, type: "invalid_request_error" } }));
    if (request.method !== "POST" || request.url.split("?")[0] !== `${base}/chat/completions`) {
      return refuse(404, "The harness relays only POST $OPENAI_BASE_URL/chat/completions.");
    }
    const params = await json(request).catch(() => null);
    const { result, error } = await inbox.chat(params);
    if (error) return refuse(400, error.message); // Clients don't retry this status.
    if (!params.stream) return send(200, "application/json", JSON.stringify(result));
    send(200, "text/event-stream", `data: ${JSON.stringify(asChunk(result))}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.env.OPENAI_BASE_URL = process.env.OPENAI_API_BASE = `http://127.0.0.1:${server.address().port}${base}`;
  process.env.OPENAI_API_KEY = "held-by-the-harness";
}

// A whole completion as the one chunk of a stream.
function asChunk(completion) {
  const choices = completion.choices.map(({ message, ...choice }, index) => {
    const calls = message?.tool_calls?.map((call, place) => ({ ...call, index: place }));
    return { ...choice, index, delta: { ...message, tool_calls: calls } };
  });
  return { ...completion, object: "chat.completion.chunk", choices };
}

async function serve() {
  // `initialize` says whether there is a model, and a client may be made as the verifier loads.
  const inbox = new Inbox();
  if ((await inbox.waitForRequest()).params?.model) await serveModel(inbox);
  const verifier = await import("./verifier.mjs");
  const sequential = !["verify", "choose", "answer", "grade"].some((method) => verifier[`${method}Batch`]);
  // Letting requests queue saves a round trip for each, even if they are answered one by one.
  const handlers = { ...verifier, initialize: () => ({ protocol: 1, max_in_flight: 64, sequential }) };
  process.on("unhandledRejection", (error) => console.error(error));
  for (let method; (method = (await inbox.waitForRequest()).method) !== "shutdown"; ) {
    const batch = verifier[`${method}Batch`];
    if (batch) {
      await nextTurn(); // Take in what arrived during the last batch.
      const gathered = inbox.requests.filter((each) => each.method === method).slice(0, verifier.BATCH_SIZE ?? BATCH_SIZE);
      writeFileSync(REPLIES, await repliesTo(inbox.requests.splice(0, gathered.length), batch));
    } else {
      writeFileSync(REPLIES, await replyTo(inbox.requests.shift(), handlers[method]));
    }
  }
  process.exit(0);
}

if (process.argv.includes("--child")) await serve();
else supervise();
