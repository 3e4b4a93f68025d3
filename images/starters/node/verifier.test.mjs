// Puts each line of examples.jsonl to the verifier. Run `node --test`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

import * as verifier from "./verifier.mjs";

const lines = readFileSync(new URL("examples.jsonl", import.meta.url), "utf8").trim().split("\n");
for (const { method, params, result } of lines.map((line) => JSON.parse(line))) {
  test(JSON.stringify(params), async () => assert.deepEqual(await verifier[method](params), result));
}
