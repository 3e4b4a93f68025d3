// The page around the checks: taking files in, and saying what was found.
{
  const MAX_BYTES = 16 << 20;
  const STEPS = {
    1: "The file is an attestation, with nothing unknown in it.",
    2: "Each change of the custodian’s key was signed with both the old key and the new.",
    3: "The custodian signed the holdout’s description and the organisation’s agreement.",
    4: "The result was signed by someone entitled to sign it, and is unchanged.",
    5: "It names the right holdout and organisation.",
    6: "Its date, level of detail and sandbox keep to the agreed terms. If those bind the team’s key, the team signed for this run.",
    7: "It states truly how much it reveals of the holdout, and the budget can pay for that many runs. A rescore stays within reach of the earlier counts.",
    8: "Its counts are ones that this test can give.",
    9: "Its percentages, and whether it can be ranked, follow from the counts.",
    10: "Its signer recorded it in a ledger.",
    11: "An image that you hold is the one that was tested.",
  };
  const STATES = {
    passed: ["Checked", "good"],
    failed: ["Failed", "bad"],
    needless: ["Not needed", ""],
    left: ["Not checked", "warn"],
    unreached: ["Not reached", ""],
  };
  const inputs = { attestation: byId("attestation"), key: byId("key"), proof: byId("proof") };
  let latest = 0;
  let hadAttestation = false;

  const card = (title, body) => element("section", "card", element("h2", "inner", title), body);
  const notice = (tone, headline, ...rest) => element("p", `notice ${tone}`, element("strong", "", headline), " ", ...rest);

  const stepList = (steps, hasProof) => {
    const advice = {
      10: hasProof ? "This browser is too old for it: use “harness verify”." : "Add the ledger proof to check it.",
      11: "That needs “harness verify --image”.",
    };
    const items = Object.entries(STEPS).map(([number, text]) => {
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
    const { result, manifest, image } = found;
    const set = manifest ?? result.set;
    const judge = (manifest?.policy ?? set).judge;
    const rows = [
      ["Organisation", result.organisation],
      ...figureRows(result),
      ...(result.status === "void" ? [] : [["Errors", errorsText(found)]]),
      ["Ranked", ranking(found)],
      manifest ? ["Holdout", `${set.name}, edition ${set.edition}`] : ["Public set", set.name],
      ["Labels", labelsText(set.provenance)],
      ...(manifest ? await holdoutRows(found) : []),
      ["Date", result.date],
      [result.submission ? "Product" : "Image", image.name],
      ["Digest", `sha256:${image.digest.sha256}`],
      ...(judge ? [["Judge", judge.name]] : []),
      ...(found.role === "current key" ? [] : [["Signed by", await signerText(found)]]),
      ["Your key’s fingerprint", await fingerprint(trusted.current)],
    ];
    const lines = rows.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", theirs(value))));
    return card("What it says", element("dl", "facts", ...lines));
  };

  const cautions = ({ result, isPublic, steps, authority, role }) =>
    [
      authority.onTrust &&
        "This rests on a former key of the custodian, and your key file does not list what that key had signed when it was replaced. Whoever holds that key could have made this. Ask the custodian for a fresh signing.pub.",
      role === "later key" && "Your key has been replaced. Ask the custodian for the current signing.pub.",
      (result.sample || result.set?.sample) && "This is a sample, made for demonstration. It says nothing about unseen data.",
      result.status === "void" && "This run is void, so it has no score.",
      result.operator === "pilot" && "The organisation ran this test itself, with the custodian’s permission, on a machine where it could read the holdout.",
      result.sandbox.process_list_waived && "Other users of the operator’s machine could read its process list during this run, so the holdout may have leaked.",
      isPublic && "This test is public, so the system may have been tuned on it.",
      steps[9] === "left" && "This page can’t recompute this kind of result. Use “harness verify” for its figures.",
    ].filter(Boolean).map((text) => element("p", "notice warn", text));

  /** The outcome's name, its notices, and the cards under them. */
  const examine = async () => {
    const [attestation, key, proof] = Object.values(inputs).map((input) => input.files[0]);
    const unable = (text) => ["unable", [notice("warn", "Nothing was checked.", text)], []];
    if (!globalThis.crypto?.subtle) return unable("Browsers check signatures only on an https address or in a saved copy of this site.");
    if (!attestation || !key) {
      const wanted = attestation ? "the custodian’s public key" : key ? "the attestation" : "the attestation and the public key";
      return ["waiting", [element("p", "notice", `Add ${wanted} to start.`)], []];
    }
    if ([attestation, key, proof].some((file) => file?.size > MAX_BYTES)) return unable("One of the files is larger than 16 MiB, so it is not the right file.");
    const trusted = await keysOf(await key.text());
    if (!trusted) return unable("The second file is not a custodian’s public key, or is damaged. Ask the custodian for signing.pub.");
    const found = await verifyAttestation(await attestation.arrayBuffer(), trusted, proof ? await proof.text() : null);
    const steps = stepList(found.steps, Boolean(proof));
    // Nothing that a failed file says is shown, so that no one can screenshot a forged score from here.
    if (found.fault) return ["failed", [notice("bad", "Do not rely on this result.", found.fault)], [steps]];
    const signed = ["This result was signed by ", theirs(await signerText(found)), ", and has not been changed."];
    const good = found.authority.onTrust ? notice("warn", "The signature holds.", ...signed) : notice("good", "The signature is genuine.", ...signed);
    const rescored = found.result.rescoring ? [rescoreNotice(found.result.rescoring)] : [];
    return ["verified", [good, ...rescored, ...cautions(found)], [await factList(found, trusted), steps]];
  };

  const show = (state, notices, cards) => {
    byId("outcome").replaceChildren(...notices);
    byId("details").replaceChildren(element("div", "cards", ...cards));
    byId("outcome").dataset.state = state;
  };

  const refresh = async () => {
    const turn = ++latest;
    // An earlier verdict must never stand beside later files.
    show("checking", [], []);
    const unread = ["unable", [notice("warn", "Nothing was checked.", "A file could not be read. Choose it again.")], []];
    const outcome = await examine().catch(() => unread);
    if (turn === latest) show(...outcome);
  };

  const slotOf = async (file) => {
    const start = await file.slice(0, 4096).text().catch(() => "");
    return start.includes("c2sp.org/tlog-proof") ? "proof" : /-----BEGIN|AGE-SECRET-KEY/.test(start) ? "key" : "attestation";
  };

  // The earlier attestation's proof would make the new attestation fail.
  const changeAttestation = () => {
    if (hadAttestation) inputs.proof.value = "";
    hadAttestation = true;
  };

  const take = async (files) => {
    const slots = await Promise.all(files.map(slotOf));
    if (slots.includes("attestation")) changeAttestation();
    files.forEach((file, at) => {
      const one = new DataTransfer();
      one.items.add(file);
      inputs[slots[at]].files = one.files;
    });
    await refresh();
  };

  inputs.attestation.addEventListener("change", changeAttestation);
  byId("drop").addEventListener("change", refresh);
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      byId("drop").classList.toggle("over", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
    });
  }
  addEventListener("pageshow", refresh);
}
