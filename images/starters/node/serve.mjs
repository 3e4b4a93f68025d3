// Speaks the harness's protocol for verifier.mjs. There is nothing to change here.
import { spawnSync } from "node:child_process";
import { createReadStream, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { createInterface } from "node:readline";

const [STDIN, STDOUT, STDERR, REQUESTS, REPLIES] = [0, 1, 2, 3, 4];

// Node can't move its own stdout, so the verifier runs in a child that has the protocol on private
// descriptors. Whatever JavaScript or native code prints there goes to stderr.
function supervise() {
  const child = spawnSync(process.execPath, [...process.execArgv, process.argv[1], "--child"], {
    stdio: ["ignore", STDERR, STDERR, STDIN, STDOUT],
  });
  if (child.error) throw child.error;
  process.exit(child.status ?? 128 + constants.signals[child.signal]);
}

async function replyTo({ id, method, params }, handler) {
  const reply = (fields) => JSON.stringify({ jsonrpc: "2.0", id, ...fields });
  if (!handler) return reply({ error: { code: -32601, message: `verifier.mjs does not export ${method}` } });
  try {
    return reply({ result: (await handler(params)) ?? null });
  } catch (error) {
    // It costs this request, and not the process.
    console.error(error);
    return reply({ error: { code: -32000, message: String(error).slice(0, 1000) } });
  }
}

async function serve() {
  const handlers = {
    ...(await import("./verifier.mjs")),
    // Requests are still answered one by one: letting them queue saves a round trip for each.
    initialize: () => ({ protocol: 1, max_in_flight: 64 }),
  };
  process.on("unhandledRejection", (error) => console.error(error));
  for await (const line of createInterface({ input: createReadStream("", { fd: REQUESTS }) })) {
    const request = JSON.parse(line);
    if (request.method === "shutdown") break;
    writeFileSync(REPLIES, (await replyTo(request, handlers[request.method])) + "\n");
  }
  process.exit(0);
}

if (process.argv.includes("--child")) await serve();
else supervise();
