// This task's `chains`, `figures` and `standing`, for the browser's checker. site/assets/releases.js explains the fields.

RELEASES.choice = {
  chains: (sizes, level) => [
    ...groupChains(["wrong"], sizes.track, level !== "public"),
    ...(level === "detailed" ? groupChains(["wrong_by_type"], sizes.type, true) : []),
    ...(level === "detailed" ? groupChains(["chose"], sizes.school, false) : []),
  ],
  means: { overall: ["wrong", true] },
  rankable: (names) => names.some((name) => name.startsWith("wrong/")),
  decisive: (names) => names.filter((name) => name.startsWith("wrong/")),
  order: (counts) => [worstMean("wrong", counts)],
};
