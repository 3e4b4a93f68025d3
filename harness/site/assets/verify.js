// trust/attestation.py, with the same numbered steps.

/**
 * Check a file's bytes against a key file, and against a proof's text if there is one. Any `witnesses` must have
 * cosigned the `witnessed` proof, or else that one.
 * `steps` gives each step that was reached as "passed", "failed", "needless" or "left" to `harness verify`.
 */
async function verifyAttestation(bytes, trusted, proof, witnesses = [], witnessed = null) {
  const found = { kind: "result", steps: {}, fault: null };
  const step = async (number, check) => {
    found.steps[number] = "failed";
    found.steps[number] = (await check()) ?? "passed";
  };
  try {
    // An editor's byte-order mark lies outside what is signed.
    const whole = new Uint8Array(bytes);
    const file = whole.subarray(String(whole.subarray(0, 3)) === "239,187,191" ? 3 : 0);
    if (isForkEvidence(new TextDecoder().decode(file))) {
      found.kind = "fork";
      insist(!witnesses.length, "Evidence of a fork has no witnesses. Load this page again, and name none.");
      return Object.assign(found, await checkFork(file, trusted));
    }
    let bundle;
    await step(1, async () => {
      bundle = decode(file, RULES.shapes.bundle);
      found.kind = kindOf(bundle, "comparison", "confirmation") ?? "result";
      if (found.kind !== "confirmation") return readInto(found, bundle, "result", "public-result", "comparison");
      readInto(found, unverified(bundle, "confirmation").predicate.result, "result");
      // The carried result's own steps are all part of this one.
      await signedSteps(found, trusted, (_, check) => check());
      if (!knows(found.result.task)) return "left";
    });
    if (found.kind === "confirmation") {
      await confirmationSteps(found, step, trusted, bundle);
    } else {
      await signedSteps(found, trusted, step);
      await step(10, async () => {
        if (proof === null || !(await checkProof(proof, bundle, (found.result ?? found.comparison).log_key))) return "left";
      });
      if (found.result) found.steps[11] = "left";
    }
    if (witnesses.length) {
      await step(12, async () => void (found.sightings = await checkWitnesses(witnessed ?? proof, found.bundle, trusted, witnesses)));
    }
  } catch (error) {
    // Whatever went wrong, the file did not pass.
    found.fault = error instanceof Refusal ? error.message : "The file’s parts do not fit together.";
    found.tooOld = error instanceof NoEd25519;
  }
  return found;
}

function readInto(found, bundle, ...kinds) {
  const { kind, subject, predicate } = unverified(bundle, ...kinds);
  Object.assign(found, { bundle, isPublic: kind === "public-result" }, kind === "comparison" ? { comparison: predicate } : { image: subject, result: predicate });
}

/** Steps 2 to 9. */
async function signedSteps(found, trusted, step) {
  const { rotations } = found.result ?? found.comparison;
  await step(2, async () => {
    found.authority = await authorityOf(trusted, rotations);
    if (!rotations.length) return "needless";
  });
  await (found.comparison ? comparisonSteps : found.isPublic ? publicSteps : holdoutSteps)(found, step);
}

/** Steps 3 and 4, for any statement about a holdout. */
async function operatedSteps(found, stated, step) {
  const { authority, bundle } = found;
  await step(3, async () => {
    const vouched = Boolean(await hintedKey(bundle, authority.unrestricted));
    const opened = async (kind, what) => {
      await entitledSigner(authority, stated[kind], authority.keys, what, vouched);
      return unverified(stated[kind], kind).predicate;
    };
    found.manifest = await opened("manifest", "description of the holdout");
    if (!stated.agreement) return;
    const agreement = (found.agreement = await opened("agreement", "agreement"));
    const sameCopy = !agreement.self_run || agreement.self_run.manifest === (await idOf(stated.manifest));
    insist(agreement.lineage === found.manifest.lineage && sameCopy, "The agreement is for another holdout.");
  });
  await step(4, async () => {
    const grant = found.agreement?.self_run;
    const pilot = async () => ({ signer: await entitledSigner(authority, bundle, [grant.pilot.signing_key], "result"), role: "pilot" });
    Object.assign(found, await (grant ? pilot() : custodianSigner(authority, bundle, found.manifest.co_custodians)));
    insist(stated.operator === (grant ? "pilot" : "custodian"), "The result misstates who ran the test.");
  });
}

const describes = (stated, manifest) => stated.holdout === manifest.name && stated.task === manifest.task && stated.sample === manifest.sample;

function requireAllowed({ policy }, agreement, { date, disclosure, sandbox }) {
  insist(date <= agreement.expires, "The run is dated after its agreement ended.");
  insist(date >= agreement.date, "The run is dated before its agreement began.");
  insist(policy.levels.includes(disclosure.level), "The result gives more detail than the holdout allows.");
  const required = {
    ...RULES.shapes.result.fields.sandbox.defaults,
    limits: policy.limits,
    runtime: policy.runtime || sandbox.runtime,
    isolate: policy.isolate || sandbox.isolate,
    gpus: sandbox.gpus,
    process_list_waived: sandbox.process_list_waived,
    model: policy.model,
  };
  const kept = Object.keys(required).every((name) => JSON.stringify(sandbox[name] ?? null) === JSON.stringify(required[name] ?? null));
  insist(kept, "The test was not run in the sandbox that the holdout requires.");
}

async function holdoutSteps(found, step) {
  const { result, image } = found;
  await operatedSteps(found, result, step);
  const [{ manifest, agreement }, best] = [found, result.if_better];
  let plan;
  await step(5, () => {
    insist(describes(result, manifest), "The result misstates which holdout it is for.");
    insist(result.organisation === agreement.organisation, "The result names another organisation than its agreement.");
  });
  await step(6, async () => {
    requireAllowed(manifest, agreement, result);
    insist(agreement.products?.includes(image.name) ?? true, "The result is for none of the products that its agreement names.");
    await requireSubmitted(agreement, result, image);
  });
  await step(7, () => {
    const { level, bits, deadline_s: deadline } = result.disclosure;
    insist(best || result.status !== "not_better", "The result is not better, yet names no result to beat.");
    if (result.rescoring) {
      requireRescored(result, manifest);
      if (!knows(result.task)) return "left";
      plan = planOf(result.task, manifest.sizes, level);
      return requireRescorePrice(plan, result, manifest);
    }
    insist(result.run <= result.runs_allowed && bits <= agreement.budget_bits, "The run is beyond its agreement’s budget.");
    if (!knows(result.task)) return "left";
    plan = planOf(result.task, manifest.sizes, level);
    // Only under a manifest with no deadline may a result have the price of release 0.1.0.
    const due = deadline === null && !best ? manifest.policy.deadline_s : deadlineOf(manifest);
    const prices = tryPricesOf(manifest, plan);
    const price = !best ? bitsOf(plan, endingsOf(manifest, due)) : result.status === "not_better" ? prices.notBetter : prices.otherwise;
    insist(deadline === due && bits === price, "The result misstates how much it reveals of the holdout.");
    insist(fitsBudget(result, manifest, agreement, prices), "The run is beyond its agreement’s budget.");
  });
  await step(8, () => {
    const beaten = !result.rescoring && best?.counts;
    const possible = (level) => allows(planOf(result.task, manifest.sizes, level), beaten);
    if (plan && beaten) insist(["standard", "detailed", "exact"].some(possible), "The result had to beat counts that this holdout can’t release.");
    if (result.status !== "scored") {
      const empty = !Object.keys(result.counts).length && !Object.keys(result.figures).length;
      return insist(empty && result.unranked, "The run has no score, yet it has counts, figures or a rank.");
    }
    if (!plan) return "left";
    insist(allows(plan, result.counts), "The counts are not ones that this holdout can release.");
    if (!beaten) return;
    if (!canCompare(result.task)) return "left";
    insist(clearlyBetter(manifest, result.counts, beaten), "The result gives the counts of a try that is not clearly better.");
  });
  await step(9, () => (result.status !== "scored" ? "needless" : plan ? followsFromCounts(result, manifest.policy.gates) : "left"));
}

/** trust/submissions.py: if the agreement binds the team's key, the team signed for this very run. */
async function requireSubmitted(agreement, { submission, disclosure, if_better: best }, image) {
  if (!agreement.team) return insist(!submission, "The result holds a submission, and its agreement has no key to check it with.");
  insist(submission, "The agreement allows only runs that the team has signed for, and nobody signed for this one.");
  const key = agreement.team.signing_key;
  insist(await hintedKey(submission, [key]), "The submission was not signed with the team’s key.");
  await signerOf(submission, [key], "submission");
  const { subject, predicate: asked } = unverified(submission, "submission");
  const sameTerms = asked.lineage === agreement.lineage && asked.organisation === agreement.organisation && asked.terms === (agreement.terms ?? null);
  insist(sameTerms, "The submission was made under other terms than the agreement’s.");
  const sameRun = subject.name === image.name && subject.digest.sha256 === image.digest.sha256 && asked.level === disclosure.level;
  insist(sameRun, "The image, the product’s name or the level of detail is not the one that the team signed for.");
  insist(!best || asked.if_better, "The team signed for a run that gives its counts, and not for a try.");
}

function requireRescored(result, manifest) {
  const { rescoring } = result;
  insist(result.status === "scored" && result.operator === "custodian", "Only a scored run by the custodian can be rescored.");
  const inOrder = manifest.edition > 1 && result.date <= manifest.date && manifest.date <= rescoring.date;
  const possible = Object.values(rescoring.counts).every(({ low, high, of }) => 0 <= low && low <= high && high <= of);
  insist(inOrder && possible && result.run <= result.runs_allowed, "The result misstates the run that it rescores.");
}

function requireRescorePrice(plan, { rescoring, disclosure, counts }, manifest) {
  insist(plan.chains.every(([, size]) => size <= manifest.fixtures), "The result’s sizes do not fit its task.");
  insist(disclosure.bits === rescoreBitsOf(plan, rescoring), "The result misstates how much it reveals of the holdout.");
  const reached = allows(plan, counts) && Object.entries(counts).every(([name, count]) => reaches(rescoring, name, count));
  insist(reached, "So few corrected labels can’t have moved the counts so far.");
}

/** Only a ledger knows what the earlier runs cost, so each is assumed to have cost the least possible. */
function fitsBudget(result, manifest, agreement, prices) {
  const { self_run: grant } = agreement;
  const notBetter = result.earlier_not_better ?? 0;
  const earlier = result.run - 1 - notBetter - (grant?.carried_runs ?? 0);
  const standard = (deadline) => bitsOf(planOf(result.task, manifest.sizes, "standard"), endingsOf(manifest, deadline));
  const onlyThisManifest = manifest.revision === 1 || (grant && agreement.number === 1);
  const least = agreement.cheapest_run_bits ?? (onlyThisManifest ? standard(manifest.policy.deadline_s) : manifest.edition === 1 ? standard(null) : 1);
  // Earlier tries may have had another deadline, or have been paid for by what a grant carries.
  const tried = (grant ? agreement.number : manifest.revision) === 1 ? notBetter * prices.notBetter : 0;
  const later = result.runs_allowed - result.run;
  const fromHere = result.if_better ? later * prices.notBetter + prices.otherwise : (later + 1) * result.disclosure.bits;
  const needed = (grant?.carried_bits ?? 0) + earlier * least + tried + fromHere;
  return earlier >= 0 && needed <= agreement.budget_bits;
}

async function publicSteps(found, step) {
  const { result } = found;
  found.steps[3] = "needless";
  await step(4, async () => {
    Object.assign(found, await custodianSigner(found.authority, found.bundle, []));
  });
  Object.assign(found.steps, { 5: "needless", 6: "needless", 7: "needless" });
  await step(8, () => {
    insist(result.credits.length === result.set.fixtures, "The result does not have one mark for each fixture.");
    if (!knows(result.task)) return "left";
    insist(allows(planOf(result.task, result.set.sizes, "public"), result.counts), "The counts do not fit the public set.");
  });
  await step(9, () => (knows(result.task) ? followsFromCounts(result, RULES.tasks[result.task].gates) : "left"));
}

/** A task that the harness lacks too is a fault. One that only this script lacks is left to `harness verify`. */
function knows(task) {
  insist(Object.hasOwn(RULES.tasks, task), "The result is for a kind of test that this page does not know.");
  return Object.hasOwn(RELEASES, task);
}

const canCompare = (task) => knows(task) && Boolean(RELEASES[task].decisive && RELEASES[task].order);
