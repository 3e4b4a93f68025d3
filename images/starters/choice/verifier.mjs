// Your candidate. Load models and data at the top of this file: it runs once, under the start-up deadline.

// Answer a multiple-choice `question` with the letter of one of its `options`, such as { A: "…", B: "…" }.
// Some questions are about a `passage`, which is to be read first.
export async function choose({ question, options, passage = "" }) {
  // Replace this rule, which always takes the first.
  return { choice: Object.keys(options)[0] };
}
