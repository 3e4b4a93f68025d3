// This task's `chains`, `figures` and `standing`, for the browser's checker. site/assets/releases.js explains the fields.

RELEASES.verdict = {
  chains: (sizes, level) => [
    [["false_pass", "not_failed"], sizes.verdict.fail],
    [["false_reject", "not_passed"], sizes.verdict.pass],
    [["missed", "not_warned"], sizes.verdict.warn],
    ...(level === "detailed" ? groupChains(["false_pass"], sizes.fail_by_category, false) : []),
  ],
  means: {},
  rankable: (names) => names.includes("false_pass") && names.includes("false_reject"),
  decisive: (names) => ["false_pass", "false_reject"].filter((name) => names.includes(name)),
  order: (counts) => ["false_pass", "false_reject", "not_passed", "not_failed"].map((name) => counts[name].high),
};
