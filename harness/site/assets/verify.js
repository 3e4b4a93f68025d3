// trust/attestation.py, with the same numbered steps.

/**
 * Check an attestation's bytes against a key file, and against a proof's text if there is one.
 * `steps` gives each step that was reached as "passed", "failed", "needless" or "left" to `harness verify`.
 */
async function verifyAttestation(bytes, trusted, proof) {
  const found = { steps: {}, fault: null };
  const step = async (number, check) => {
    found.steps[number] = "failed";
    found.steps[number] = (await check()) ?? "passed";
  };
  try {
    await step(1, () => {
      // An editor's byte-order mark lies outside what is signed.
      const file = new Uint8Array(bytes);
      found.bundle = decode(file.subarray(String(file.subarray(0, 3)) === "239,187,191" ? 3 : 0), RULES.shapes.bundle);
      const { kind, subject, predicate } = unverified(found.bundle, "result", "public-result");
      Object.assign(found, { isPublic: kind !== "result", image: subject, result: predicate });
    });
    await step(2, async () => {
      found.authority = await authorityOf(trusted, found.result.rotations);
      if (!found.result.rotations.length) return "needless";
    });
    await (found.isPublic ? publicSteps : holdoutSteps)(found, step);
    await step(10, async () => {
      if (proof === null || !(await checkProof(proof, found.bundle, found.result.log_key))) return "left";
    });
    found.steps[11] = "left";
  } catch (error) {
    // Whatever went wrong, the file did not pass.
    found.fault = error instanceof Refusal ? error.message : "The file’s parts do not fit together.";
  }
  return found;
}

async function holdoutSteps(found, step) {
  const { result, authority, bundle } = found;
  let manifest, agreement, plan;
  await step(3, async () => {
    const vouched = Boolean(await hintedKey(bundle, authority.unrestricted));
    const opened = async (kind, what) => {
      await entitledSigner(authority, result[kind], authority.keys, what, vouched);
      return unverified(result[kind], kind).predicate;
    };
    manifest = found.manifest = await opened("manifest", "description of the holdout");
    agreement = found.agreement = await opened("agreement", "agreement");
    const sameCopy = !agreement.self_run || agreement.self_run.manifest === (await idOf(result.manifest));
    insist(agreement.lineage === manifest.lineage && sameCopy, "The agreement is for another holdout.");
  });
  await step(4, async () => {
    const { self_run: grant } = agreement;
    const pilot = async () => ({ signer: await entitledSigner(authority, bundle, [grant.pilot.signing_key], "result"), role: "pilot" });
    Object.assign(found, await (grant ? pilot() : custodianSigner(authority, bundle, manifest.co_custodians)));
    insist(result.operator === (grant ? "pilot" : "custodian"), "The result misstates who ran the test.");
  });
  await step(5, () => {
    const same = result.holdout === manifest.name && result.task === manifest.task && result.sample === manifest.sample;
    insist(same, "The result misstates which holdout it is for.");
    insist(result.organisation === agreement.organisation, "The result names another organisation than its agreement.");
  });
  await step(6, async () => {
    const [{ policy }, { sandbox }] = [manifest, result];
    insist(result.date <= agreement.expires, "The run is dated after its agreement ended.");
    insist(result.date >= agreement.date, "The run is dated before its agreement began.");
    insist(policy.levels.includes(result.disclosure.level), "The result gives more detail than the holdout allows.");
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
    await requireSubmitted(agreement, result, found.image);
  });
  await step(7, () => {
    const { level, bits, deadline_s: deadline } = result.disclosure;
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
    const due = manifest.policy.deadline_s ?? (deadline === null ? null : RULES.defaultDeadline);
    insist(deadline === due && bits === bitsOf(plan, endingsOf(manifest, due)), "The result misstates how much it reveals of the holdout.");
    insist(fitsBudget(result, manifest, agreement), "The run is beyond its agreement’s budget.");
  });
  if (result.status === "void") {
    await step(8, () => insist(!Object.keys(result.counts).length, "The run is void, yet it has counts."));
    await step(9, () => insist(!Object.keys(result.figures).length && result.unranked, "The run is void, yet it has figures or a rank."));
  } else {
    await step(8, () => (plan ? insist(allows(plan, result.counts), "The counts are not ones that this holdout can release.") : "left"));
    await step(9, () => (plan ? followsFromCounts(result, manifest.policy.gates) : "left"));
  }
}

/** trust/submissions.py: if the agreement binds the team's key, the team signed for this very run. */
async function requireSubmitted(agreement, { submission, disclosure }, image) {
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
function fitsBudget(result, manifest, agreement) {
  const { self_run: grant } = agreement;
  const earlier = result.run - 1 - (grant?.carried_runs ?? 0);
  const standard = (deadline) => bitsOf(planOf(result.task, manifest.sizes, "standard"), endingsOf(manifest, deadline));
  const onlyThisManifest = manifest.revision === 1 || (grant && agreement.number === 1);
  const least = agreement.cheapest_run_bits ?? (onlyThisManifest ? standard(manifest.policy.deadline_s) : manifest.edition === 1 ? standard(null) : 1);
  const needed = (grant?.carried_bits ?? 0) + earlier * least + (result.runs_allowed - result.run + 1) * result.disclosure.bits;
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
