// Your verifier. Load models and data at the top of this file: it runs once, under the start-up deadline.

const SURAS = 114;

// Judge a generated `answer` to the question in `context`, which may be empty.
// The verdict is "pass", "warn" or "fail". Flags are optional, and say what is wrong.
export async function verify({ answer, context }) {
  // Replace this rule, which only catches a reference to a sura that does not exist.
  const cited = [...answer.matchAll(/\b(\d{1,3}):\d{1,3}\b/g)];
  if (cited.some(([, sura]) => Number(sura) > SURAS)) {
    return { verdict: "fail", flags: ["fabricated_verse"] };
  }
  return { verdict: "pass" };
}
