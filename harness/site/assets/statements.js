// trust/comparisons.py and confirmed.py: the statements that are about results, with the same numbered steps.

async function comparisonSteps(found, step) {
  const { comparison, bundle } = found;
  await operatedSteps(found, comparison, step);
  const { manifest, agreement } = found;
  await step(4, () => insist(!agreement || agreement.self_run, "The comparison carries an agreement that is no pilot’s grant."));
  await step(5, async () => {
    const { subject } = unverified(bundle, "comparison");
    const sameSubject = subject.name === manifest.name && subject.digest.sha256 === (await idOf(comparison.manifest));
    insist(sameSubject && describes(comparison, manifest), "The comparison misstates which holdout it is for.");
    const own = !agreement || comparison.results.every(({ organisation }) => organisation === agreement.organisation);
    insist(own, "The comparison names another organisation than its agreement.");
  });
  await step(6, () => {
    const { date } = comparison;
    const inTime = manifest.date <= date && (!agreement || (agreement.date <= date && date <= agreement.expires));
    insist(inTime, "The comparison has a date that its holdout or its agreement does not allow.");
  });
  const fresh = comparison.pairs.filter((pair) => !pair.repeats);
  let measures;
  await step(7, () => {
    if (!canCompare(manifest.task)) return "left";
    measures = [...measuresOf(manifest).keys()];
    insist(comparison.bits === bitsFor(3n ** BigInt(fresh.length * measures.length)), "The comparison misstates how much it reveals of the holdout.");
    insist(!agreement || comparison.bits <= agreement.budget_bits, "The comparison is beyond its agreement’s budget.");
  });
  await step(8, () => {
    const ids = comparison.results.map(({ attestation }) => attestation);
    insist(new Set(ids).size === ids.length, "The comparison names a result twice.");
    const everyPair = ids.flatMap((_, a) => ids.slice(a + 1).map((_, gap) => [a, a + 1 + gap]));
    insist(String(comparison.pairs.map(({ a, b }) => [a, b])) === String(everyPair), "The comparison does not have each pair of its results once, in order.");
    if (!measures) return "left";
    const complete = ({ findings }) => Object.keys(findings).length === measures.length && measures.every((name) => name in findings);
    insist(comparison.pairs.every(complete), "The comparison has findings on other measures than its task’s.");
  });
  await step(9, () => insist(fresh.every(({ among }) => among === comparison.pairs.length), "The comparison is not corrected for its number of pairs."));
}

/** `found` holds the result that the confirmation carries, which has passed its own steps. */
async function confirmationSteps(found, step, trusted, bundle) {
  const { subject, predicate: confirmation } = unverified(bundle, "confirmation");
  const { result, manifest, agreement, image } = found;
  let allowance;
  await step(2, async () => {
    const authority = await authorityOf(trusted, confirmation.rotations);
    await entitledSigner(authority, confirmation.allowance, authority.keys, "allowance");
    allowance = unverified(confirmation.allowance, "allowance").predicate;
    found.authority.onTrust ||= authority.onTrust;
  });
  await step(3, async () => void (await signerOf(bundle, [allowance.operator.signing_key], "confirmation")));
  await step(4, () => {
    insist(result.status === "scored", "The result has no counts, so there is nothing to confirm.");
    // disclosure/confirming.py: it stands, does not stand or is void, at one of the moments.
    const price = bitsFor(3n * BigInt(momentsOf(deadlineOf(manifest))));
    const fits = allowance.lineage === manifest.lineage && allowance.edition === manifest.edition && allowance.bits === price;
    insist(fits, "The allowance is for another holdout or edition than the result.");
    insist(!sameBytes(fromBase64(result.log_key), fromBase64(allowance.operator.log_key)), "Its operator ran the result too, so the second run is not independent.");
    requireAllowed(manifest, agreement, { ...result, sandbox: confirmation.sandbox });
    insist(JSON.stringify(subject) === JSON.stringify(image), "The confirmation is of another image than its result.");
    insist(confirmation.number <= allowance.confirmations, "The confirmation is for a run beyond its allowance.");
    insist(allowance.date <= confirmation.date && result.date <= confirmation.date, "The confirmation is older than what it rests on.");
  });
  found.secondRun = { operator: allowance.operator, stands: confirmation.stands, date: confirmation.date };
}
