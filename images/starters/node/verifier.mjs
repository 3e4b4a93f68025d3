// Your verifier. Load models and data at the top of this file: it runs once, under the start-up deadline.
// If the run has a language model, the `openai` package reaches it as it is: `new OpenAI().chat.completions.create(…)`.

const SURAS = 114;

// Judge a generated `answer` to the question in `context`, which may be empty.
// The verdict is "pass", "warn" or "fail". The rest is optional: `flags` say what is wrong, `reason` says
// why, and `score` is the number that you cut the verdict from. Public runs show them.
export async function verify({ answer, context }) {
  // Replace this rule, which only catches a reference to a sura that does not exist.
  for (const [, sura] of answer.matchAll(/\b(\d{1,3}):\d{1,3}\b/g)) {
    if (Number(sura) > SURAS) return { verdict: "fail", flags: ["fabricated_verse"], reason: `There is no sura ${sura}.` };
  }
  return { verdict: "pass" };
}

// If your model is faster on many texts at once, export this as well. It is then called in place of `verify`.
//
// export async function verifyBatch(requests) {
//   const scores = await model.predict(requests.map(({ answer }) => answer));
//   return scores.map((score) => ({ verdict: score > 0.5 ? "fail" : "pass", score }));
// }
