// The page around the checks: taking files in, and showing what was found.
{
  const MAX_BYTES = 16 << 20;
  const inputs = { attestation: byId("attestation"), key: byId("key"), proof: byId("proof"), witnessed: byId("witnessed"), witnesses: byId("witnesses") };
  let latest = 0;
  let hadAttestation = false;

  /** The outcome's name, its notices, and the cards under them. */
  const examine = async () => {
    const [attestation, key, proof, witnessed] = Object.values(inputs).map((input) => input.files[0]);
    const unable = (text) => ["unable", [notice("warn", "Nothing was checked.", text)], []];
    if (!globalThis.crypto?.subtle) return unable("Browsers check signatures only on an https address or in a saved copy of this site.");
    if (!attestation || !key) {
      const wanted = attestation ? "the custodian’s public key" : key ? "the attestation" : "the attestation and the public key";
      return ["waiting", [element("p", "notice", `Add ${wanted} to start.`)], []];
    }
    if ([attestation, key, proof, witnessed, ...inputs.witnesses.files].some((file) => file?.size > MAX_BYTES)) return unable("One of the files is larger than 16 MiB, so it is not the right file.");
    const trusted = await keysOf(await key.text());
    if (!trusted) return unable("The second file is not a custodian’s public key, or is damaged. Ask the custodian for signing.pub.");
    const named = [...(await Promise.all([...inputs.witnesses.files].map((file) => file.text()))), ...byId("vkeys").value.split(/\s+/).filter(Boolean)];
    const keys = await Promise.all(named.map(witnessKeyOf));
    if (keys.includes(null)) return unable("A witness’s key is mistyped, or is the wrong file. Ask the witness for its witness.vkey or card.json.");
    const witnesses = [...new Map(keys.map((each) => [`${each.name} ${each.key}`, each])).values()];
    const [proofText, witnessedText] = [(await proof?.text()) ?? null, (await witnessed?.text()) ?? null];
    const found = await verifyAttestation(await attestation.arrayBuffer(), trusted, proofText, witnesses, witnessedText);
    if (found.tooOld) return unable("This browser is too old to check checkpoints and witnesses. Use “harness verify”.");
    const outcome = await findings(found, trusted, Boolean(proof), witnesses.length > 0);
    if (witnessed && !witnesses.length) outcome[1].push(element("p", "notice", "Add a witness’s key to check the witnessed proof."));
    return outcome;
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
    const start = await file.slice(0, 16384).text().catch(() => "");
    // A second signature under a proof's checkpoint is a witness's.
    if (start.includes("c2sp.org/tlog-proof")) return start.split("\n— ").length > 2 ? "witnessed" : "proof";
    if (/-----BEGIN|AGE-SECRET-KEY/.test(start)) return "key";
    return VKEY.test(start.trim()) || (await witnessKeyOf(start).catch(() => null)) ? "witnesses" : "attestation";
  };

  // The earlier attestation's proofs would make the new attestation fail.
  const changeAttestation = () => {
    if (hadAttestation) inputs.proof.value = inputs.witnessed.value = "";
    hadAttestation = true;
  };

  const take = async (files) => {
    const slots = await Promise.all(files.map(slotOf));
    if (slots.includes("attestation")) changeAttestation();
    files.forEach((file, at) => {
      const [input, chosen] = [inputs[slots[at]], new DataTransfer()];
      // A dropped witness joins those that are already required.
      const kept = input.multiple ? [...input.files] : [];
      for (const each of [...kept, file]) chosen.items.add(each);
      input.files = chosen.files;
      input.closest("details")?.setAttribute("open", "");
    });
    await refresh();
  };

  inputs.attestation.addEventListener("change", changeAttestation);
  byId("drop").addEventListener("change", refresh);
  byId("vkeys").addEventListener("input", refresh);
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      byId("drop").classList.toggle("over", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
    });
  }
  addEventListener("pageshow", refresh);
}
