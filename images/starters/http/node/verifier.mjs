// An adapter for a verifier that is an HTTP service in this image. Set the three constants.
import { spawn } from "node:child_process";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const COMMAND = [process.execPath, fileURLToPath(new URL("service.mjs", import.meta.url))];
const PORT = 8000;
const PATH = "/verify";

// The service must listen here or on 0.0.0.0: in the sandbox, the name `localhost` does not resolve.
const HOST = "127.0.0.1";

// Change this if the service takes other fields, or does not return { verdict, flags }.
export async function verify({ answer, context }) {
  const response = await fetch(`http://${HOST}:${PORT}${PATH}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ answer, context }),
  }).catch(async (error) => {
    await sleep(1000); // If the service has died, this request is the one to blame.
    throw error;
  });
  if (!response.ok) throw new Error(`the service answered ${response.status}: ${await response.text()}`);
  return response.json();
}

const listening = () =>
  new Promise((resolve) => {
    const probe = connect(PORT, HOST, () => resolve(Boolean(probe.destroy())));
    probe.on("error", () => resolve(false));
  });

if (await listening()) throw new Error(`Another program already listens on port ${PORT}. Stop it, or change PORT.`);
const service = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["ignore", 2, 2] });
service.unref();
process.on("exit", () => service.kill());
// The harness restarts a verifier that exits, so a service that died comes back.
service.on("exit", (status, signal) => {
  console.error(`The service exited with status ${status ?? signal}.`);
  process.exit(1);
});
console.error(`Waiting for the service on ${HOST}:${PORT}.`);
while (!(await listening())) await sleep(20);
