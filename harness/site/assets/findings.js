// What was found, in words.

const WITNESS_STEP = "Each witness that you named cosigned a ledger that holds it.";
const RESULT_STEPS = {
  1: "The file is an attestation, with nothing unknown in it.",
  2: "Each change of the custodian’s key was signed with both the old key and the new.",
  3: "The custodian signed the holdout’s description and the organisation’s agreement.",
  4: "The result was signed by someone entitled to sign it, and is unchanged.",
  5: "It names the right holdout and organisation.",
  6: "Its date, level of detail and sandbox keep to the agreed terms. If those bind the team’s key, the team signed for this run.",
  7: "It states truly how much it reveals of the holdout, and the budget can pay for that many runs. A rescore stays within reach of the earlier counts.",
  8: "Its counts are ones that this test can give. A try has counts only if they are clearly better than those that it had to beat.",
  9: "Its percentages, and whether it can be ranked, follow from the counts.",
  10: "Its signer recorded it in a ledger.",
  11: "An image that you hold is the one that was tested.",
};
const STEPS = {
  result: RESULT_STEPS,
  comparison: {
    1: "The file is a signed comparison, with nothing unknown in it.",
    2: RESULT_STEPS[2],
    3: "The custodian signed the holdout’s description, and any grant to a pilot.",
    4: "The comparison was signed by someone entitled to sign it, and is unchanged.",
    5: "It names the right holdout, and a pilot’s holds only that pilot’s results.",
    6: "Its date is one that the holdout and any grant allow.",
    7: "It states truly how much it reveals of the holdout.",
    8: "It has one finding for each measure and each pair of its results.",
    9: "Each new finding is corrected for the number of pairs.",
    10: RESULT_STEPS[10],
  },
  confirmation: {
    1: "The file is a second operator’s confirmation, and the result in it passes every check of its own.",
    2: "The custodian signed the allowance for second runs.",
    3: "The operator that the allowance names signed the confirmation, and it is unchanged.",
    4: "Someone else ran the result. The image is the same, and the second run keeps to the holdout’s terms and to the allowance.",
  },
};
const STATES = {
  passed: ["Checked", "good"],
  failed: ["Failed", "bad"],
  needless: ["Not needed", ""],
  left: ["Not checked", "warn"],
  unreached: ["Not reached", ""],
};

const card = (title, body) => element("section", "card", element("h2", "inner", title), body);
const notice = (tone, headline, ...rest) => element("p", `notice ${tone}`, element("strong", "", headline), " ", ...rest);

const stepList = ({ kind, steps }, hasProof, hasWitnesses) => {
  const advice = {
    10: hasProof ? "This browser is too old for it: use “harness verify”." : "Add the ledger proof to check it.",
    11: "That needs “harness verify --image”.",
  };
  const items = Object.entries({ ...STEPS[kind], ...(hasWitnesses && { 12: WITNESS_STEP }) }).map(([number, text]) => {
    const state = steps[number] ?? "unreached";
    const [word, tone] = STATES[state];
    const more = state === "left" ? ` ${advice[number] ?? "That needs “harness verify”."}` : "";
    const item = element("li", "", element("span", `badge ${tone}`, word), element("span", "", `${number}. ${text}`, element("span", "quiet", more)));
    Object.assign(item.dataset, { step: number, state });
    return item;
  });
  return card("The checks", element("ol", "steps", ...items));
};

const figureRows = ({ task, counts, figures }) => {
  const { headline, titles } = RULES.tasks[task];
  return headline.filter((name) => figures[name]).map((name) => {
    const count = counts[name] ? `${bandText(counts[name])}; ` : "";
    return [titles[name], count + intervalText(figures[name])];
  });
};

// The reason in the file is its signer's own wording, which no check covers.
const ranking = ({ result, manifest }) => {
  if (result.status === "void") return "No: the run is void. It was started and not finished.";
  if (result.status === "not_better") return "No: this try was not clearly better than the best result before it.";
  const { titles, gates } = RULES.tasks[result.task];
  const missed = manifest ? missedGates(standardBands(result.counts), manifest.policy.gates) : missedGates(result.counts, gates);
  if (missed.length) return `No. Too many: ${missed.map((name) => titles[name].toLowerCase()).join("; ")}.`;
  return result.unranked === null ? "Only the ledger can tell, as it alone shows a withdrawal or a later run. Nothing in the result itself rules it out." : "No.";
};

const errorsText = ({ result, isPublic }) => {
  if (!isPublic) return RULES.errors;
  const { confusion, errors } = result.score;
  const count = confusion ? sum(Object.values(confusion).map((row) => row?.error)) : errors;
  const scored = "A crash, a time-out or an invalid reply is scored as the worst answer.";
  return Number.isInteger(count) ? `${count} of ${result.set.fixtures} fixtures. ${scored}` : scored;
};

const grouped = (number) => number.toLocaleString("en-US");

// report/attestation.py has the same words.
const labelsText = ({ unstated, ...stated }) => {
  const silent = unstated === 1 ? "1 fixture doesn't say who labelled it" : unstated && `${grouped(unstated)} fixtures don't say who labelled them`;
  const kinds = Object.entries(stated).map(([kind, number]) => `${grouped(number)} ${kind}`);
  return [kinds.join(", "), silent].filter(Boolean).join("; ");
};

const requesterText = async ({ team, self_run: grant }) => {
  if (team) return `${team.name} (${await fingerprint(team.signing_key)})`;
  return grant ? "the pilot, which ran it itself" : "nobody signed for it: the agreement binds no key of the organisation's";
};

const rescoreNotice = ({ date, changed, reason }) => {
  const fixtures = changed === 1 ? "1 fixture was" : `${grouped(changed)} fixtures were`;
  const what = `The stored answers of an earlier run were scored again on ${date}, after ${fixtures} corrected or taken out.`;
  return element("p", "notice warn", `No image ran for this result. ${what} The reason given: “`, theirs(reason), "”");
};

const holdoutRows = async ({ result, manifest, agreement }) => {
  const { level, bits, deadline_s: deadline } = result.disclosure;
  const timing = deadline ? `(timing included, within ${deadline} s)` : "(timing not included)";
  const trial = Object.entries(manifest.judge_trial ?? {}).map(([kind, count]) => `${kind} ${bandText(count)}`);
  return [
    ["Custodian", manifest.custodian.name],
    ["Run", `${result.run} of ${result.runs_allowed}, by the ${result.operator}`],
    ["Disclosure", `${level}, at most ${bits} bits ${result.rescoring ? "more than the earlier result, paid by the holdout" : timing}`],
    ...(result.rescoring ? [["Rescores", `the attestation ${result.rescoring.of}`]] : []),
    ...(result.if_better && !result.rescoring ? [["Had to beat", `the attestation ${result.if_better.attestation}`]] : []),
    ["Asked for by", await requesterText(agreement)],
    ...(agreement.terms ? [["Terms", `sha256:${agreement.terms}`]] : []),
    ...(trial.length ? [["Judge’s trial", `Judged rightly: ${trial.join(", ")}`]] : []),
  ];
};

const signerText = async ({ role, signer, manifest, agreement }) => {
  const party = role === "pilot" ? agreement.self_run.pilot : manifest?.co_custodians.find((each) => each.signing_key === signer);
  const who = party ? `the ${role} ${party.name}` : role === "current key" ? "the holder of this key" : `a ${role} of the custodian`;
  return role === "current key" ? who : `${who} (${await fingerprint(signer)})`;
};

const factList = async (found, trusted) => {
  const { result, manifest, agreement, image } = found;
  const { model } = result.sandbox;
  const set = manifest ?? result.set;
  const judge = (manifest?.policy ?? set).judge;
  const rows = [
    ["Organisation", result.organisation],
    ...figureRows(result),
    ...((result.status ?? "scored") !== "scored" ? [] : [["Errors", errorsText(found)]]),
    ["Ranked", ranking(found)],
    manifest ? ["Holdout", `${set.name}, edition ${set.edition}`] : ["Public set", set.name],
    ["Labels", labelsText(set.provenance)],
    ...(manifest ? await holdoutRows(found) : []),
    ["Date", result.date],
    [result.submission || agreement?.products ? "Product" : "Image", image.name],
    ["Digest", `sha256:${image.digest.sha256}`],
    ...(judge ? [["Judge", judge.name]] : []),
    ...(model ? [["Model", `${model.name} (${model.digest ?? `hosted at ${model.host}`})`]] : []),
    ...(found.role === "current key" ? [] : [["Signed by", await signerText(found)]]),
    ["Your key’s fingerprint", await fingerprint(trusted.current)],
  ];
  return factCard(rows);
};

function factCard(rows) {
  const lines = rows.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", theirs(value))));
  return card("What it says", element("dl", "facts", ...lines));
}

const comparisonFacts = async (found, trusted) => {
  const { comparison, manifest } = found;
  const { titles } = RULES.tasks[comparison.task];
  const findingsText = (findings) => Object.entries(findings).map(([name, finding]) => `${titles[name] ?? name}: ${finding}`).join("; ");
  return factCard([
    ...comparison.results.map(({ image, run, organisation }, at) => [`Result ${at + 1}`, `${image.name} (run ${run} of ${organisation})`]),
    ...comparison.pairs.map(({ a, b, findings }) => [`${a + 1} against ${b + 1}`, findingsText(findings)]),
    ["Holdout", `${manifest.name}, edition ${manifest.edition}`],
    ["Disclosure", `${comparison.bits} bits`],
    ["Date", comparison.date],
    ["Signed by", await signerText(found)],
    ["Your key’s fingerprint", await fingerprint(trusted.current)],
  ]);
};

const cautions = ({ result, comparison, isPublic, steps, authority, role }) =>
  [
    authority.onTrust &&
      "This rests on a former key of the custodian, and your key file does not list what that key had signed when it was replaced. Whoever holds that key could have made this. Ask the custodian for a fresh signing.pub.",
    role === "later key" && "Your key has been replaced. Ask the custodian for the current signing.pub.",
    (result?.set ?? result ?? comparison).sample && "This is a sample, made for demonstration. It says nothing about unseen data.",
    result?.status === "void" && "This run is void, so it has no score.",
    result?.status === "not_better" && "This try was not clearly better than the best result before it, so it has no score.",
    role === "pilot" && "The organisation ran this test itself, with the custodian’s permission, on a machine where it could read the holdout.",
    result?.sandbox.process_list_waived && "Other users of the operator’s machine could read its process list during this run, so the holdout may have leaked.",
    result?.sandbox.model?.kind === "hosted" && "A hosted model took part. Nothing proves which model it was, and the run may not be repeatable.",
    isPublic && "This test is public, so the system may have been tuned on it.",
    comparison && "Only a key holder can tell that the findings are what the stored answers give. Unclear does not mean equal: the holdout may be too small to show the difference.",
    [1, 7, 8, 9].some((number) => steps[number] === "left") && "This page can’t recompute this kind of result. Use “harness verify” for its figures.",
  ].filter(Boolean).map((text) => element("p", "notice warn", text));

// report/second_runs.py has the same words.
const secondRunNotice = async ({ operator, stands, date }) => {
  const outcome = stands ? "every count came within one band of this result, so it stands." : "a count was more than one band from this result, so it does not stand.";
  const said = [theirs(operator.name), ` (${await fingerprint(operator.signing_key)}) ran the same image on ${date}, and ${outcome}`];
  return stands ? notice("good", "Two independent operators ran it.", ...said) : notice("bad", "Disputed by a second operator.", ...said);
};

const timeText = (seconds) => `${new Date(1000 * seconds).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** The latest of the witnesses' times is true if any one of them is honest. */
const witnessNotice = (sightings, noun) => {
  const each = sightings.flatMap(({ name, id, time }) => ["The witness ", theirs(name), ` (${id}) had seen it by ${timeText(time)}. `]);
  return notice("good", `The ${noun} existed by ${timeText(Math.max(...sightings.map(({ time }) => time)))}.`, ...each);
};

const forkFindings = async ({ size, sides }) => {
  const sideRow = async ({ size: entries, signer }, at) => [
    `Checkpoint ${at + 1}`,
    `${entries} entries, signed by ${signer.name}: ${signer.role} (${await fingerprint(signer.signing_key)})`,
  ];
  const notices = [notice("bad", "This ledger has forked.", `Its keys signed two histories, which differ within their first ${size} entries. Do not rely on either.`)];
  if (sides.some(({ signer }) => signer.role !== "current key")) {
    notices.push(element("p", "notice warn", "That need not be the fault of your key’s holder: another key signed, and may have been misused."));
  }
  return ["fork", notices, [factCard([["Ledger", sides[0].origin], ...(await Promise.all(sides.map(sideRow)))])]];
};

/** The outcome's name, its notices, and the cards under them. */
async function findings(found, trusted, hasProof, hasWitnesses) {
  if (found.kind === "fork") return found.fault ? ["failed", [notice("bad", "This file proves no fork.", found.fault)], []] : forkFindings(found);
  const steps = stepList(found, hasProof, hasWitnesses);
  // Nothing that a failed file says is shown, so that no one can screenshot a forged score from here.
  if (found.fault) return ["failed", [notice("bad", `Do not rely on this ${found.kind}.`, found.fault)], [steps]];
  const noun = found.comparison ? "comparison" : "result";
  const signed = [`This ${noun} was signed by `, theirs(await signerText(found)), ", and has not been changed."];
  const notices = [
    found.authority.onTrust ? notice("warn", "The signature holds.", ...signed) : notice("good", "The signature is genuine.", ...signed),
    found.secondRun && (await secondRunNotice(found.secondRun)),
    found.sightings && witnessNotice(found.sightings, noun),
    found.result?.rescoring && rescoreNotice(found.result.rescoring),
    ...cautions(found),
  ];
  return ["verified", notices.filter(Boolean), [await (found.comparison ? comparisonFacts : factList)(found, trusted), steps]];
}
