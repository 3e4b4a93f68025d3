// A stand-in for your service. Delete it, and name your own in COMMAND in verifier.mjs.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const SURAS = 114;

createServer(async (request, response) => {
  const { answer } = await json(request);
  const fabricated = [...answer.matchAll(/\b(\d{1,3}):\d{1,3}\b/g)].some(([, sura]) => Number(sura) > SURAS);
  response.end(JSON.stringify(fabricated ? { verdict: "fail", flags: ["fabricated_verse"] } : { verdict: "pass" }));
}).listen(8000, "127.0.0.1");
