// This task's `chains`, `figures` and `standing`, for the browser's checker. site/assets/releases.js explains the fields.

RELEASES.judged = {
  chains: (sizes, level) => [
    ...(level === "detailed"
      ? [
          ...groupChains(["incorrect", "hallucinated", "flawed", "not_correct"], sizes.type, true),
          ...groupChains(["hallucinated_by_complexity", "not_correct_by_complexity"], sizes.complexity, true),
        ]
      : groupChains(["hallucinated", "not_correct"], sizes.type, level !== "public")),
    [["premise_accepted"], sizes.premise.false],
  ],
  means: { overall: ["not_correct", true], hallucination_rate: ["hallucinated", false] },
  rankable: (names) => names.some((name) => name.startsWith("not_correct/")),
  decisive: (names) => names.filter((name) => name.startsWith("not_correct/")),
  order: (counts) => [worstMean("not_correct", counts)],
};
