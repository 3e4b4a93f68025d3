// Puts each line of examples.jsonl to the verifier. Run `node --test`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

import * as verifier from "./verifier.mjs";

const withoutExplanation = ({ reason, score, ...result }) => result;

const lines = readFileSync(new URL("examples.jsonl", import.meta.url), "utf8").trim().split("\n");
for (const { method, params, result } of lines.map((line) => JSON.parse(line))) {
  test(JSON.stringify(params), async () => {
    const batch = verifier[`${method}Batch`];
    const got = batch ? (await batch([params]))[0] : await verifier[method](params);
    assert.deepEqual(withoutExplanation(got), withoutExplanation(result));
  });
}
