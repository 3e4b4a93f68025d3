// Your candidate. Load models and data at the top of this file: it runs once, under the start-up deadline.

// Return { answer: "…" }, or abstain. Each worked example has a question, a context and an answer.
export async function answer({ question, context, examples }) {
  // Replace this rule, which always abstains.
  return { abstain: true };
}
