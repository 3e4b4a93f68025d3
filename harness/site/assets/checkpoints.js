// trust/checkpoint.py, merkle.py, witnesses.py and forks.py: checkpoints, and what is proven under them.

const HASH = "[A-Za-z0-9+/]{43}=";
const NUMBER = "(0|[1-9][0-9]{0,18})";
// Extension lines may follow the root. They are signed, and mean nothing here.
const NOTE = new RegExp(`^(([!-*,-~]+)\\n${NUMBER}\\n(${HASH})\\n(?:[^\\0-\\x1f]+\\n)*)\\n((?:— [^\\0- ]+ [A-Za-z0-9+/=]*\\n){1,100})$`);
const PROOF = new RegExp(`^c2sp\\.org/tlog-proof@v1\\nextra ([A-Za-z0-9+/=]*)\\nindex ${NUMBER}\\n((?:${HASH}\\n){0,64})\\n([^]*)$`);
const VKEY = /^([^\0- +]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})$/;
const [LOG_SIGNATURE, COSIGNATURE] = [1, 4];
const YEAR_10000 = 253402300800n;

/** The older browsers have no Ed25519. */
class NoEd25519 extends Error {}

const sameBytes = (a, b) => String(a) === String(b);

/** Undo what mail and editors do to a text file's line ends. */
const asSigned = (text) => text.trim().split(/\r\n?|\n/).map((line) => `${line.trimEnd()}\n`).join("");

/** A checkpoint as it is written. No signature is checked. */
function parseNote(text, damaged) {
  const [, body, origin, size, root, lines] = NOTE.exec(text) ?? NOTE.exec(asSigned(text)) ?? [];
  const signatures = lines?.slice(0, -1).split("\n").map((line) => line.split(" "));
  insist(signatures?.every(([, , encoded]) => isBase64(encoded)), damaged);
  return { body, origin, size: BigInt(size), root: fromBase64(root), signatures: signatures.map(([, name, encoded]) => [name, fromBase64(encoded)]) };
}

function parseProof(text) {
  const damaged = "The ledger proof is damaged.";
  const [, extra, index, path, note] = PROOF.exec(text) ?? PROOF.exec(asSigned(text)) ?? [];
  insist(extra !== undefined && isBase64(extra), damaged);
  return { entry: fromBase64(extra), index: BigInt(index), path: path.split("\n").slice(0, -1).map(fromBase64), note: parseNote(note, damaged) };
}

async function noteKey(name, type, key) {
  return { name, key, id: (await sha256(utf8(`${name}\n`), [type], key)).slice(0, 4) };
}

/** The signatures that are said to be this key's. */
const claimedIn = (note, { name, id }) => note.signatures.filter(([named, data]) => named === name && sameBytes(data.slice(0, 4), id)).map(([, data]) => data.slice(4));

async function signedBy({ key }, message, signature) {
  try {
    return await crypto.subtle.verify("Ed25519", await crypto.subtle.importKey("raw", key, "Ed25519", false, ["verify"]), signature, utf8(message));
  } catch (error) {
    if (error.name === "NotSupportedError") throw new NoEd25519();
    return false;
  }
}

async function isLogOf(note, logKey) {
  const key = await noteKey(note.origin, LOG_SIGNATURE, fromBase64(logKey));
  return (await Promise.all(claimedIn(note, key).map((signature) => signedBy(key, note.body, signature)))).includes(true);
}

/** RFC 9162, section 2.1: the roots of the tree that ends at `start` and of the whole, if the path has the right length. */
async function climb(at, last, start, path) {
  let [partial, whole] = [start, start];
  for (const sibling of path) {
    if (!last || sibling.length !== 32) return [];
    if (at & 1n || at === last) {
      [partial, whole] = [await sha256([1], sibling, partial), await sha256([1], sibling, whole)];
      while (at && !(at & 1n)) [at, last] = [at >> 1n, last >> 1n];
    } else {
      whole = await sha256([1], whole, sibling);
    }
    [at, last] = [at >> 1n, last >> 1n];
  }
  return last ? [] : [partial, whole];
}

async function treeExtends(oldRoot, oldSize, { root, size }, proof) {
  if (oldSize >= size) return oldSize === size && !proof.length && sameBytes(oldRoot, root);
  if (!proof.length) return false;
  const [start, ...path] = oldSize & (oldSize - 1n) ? proof : [oldRoot, ...proof];
  let [at, last] = [oldSize - 1n, size - 1n];
  while (at & 1n) [at, last] = [at >> 1n, last >> 1n];
  const [partial, whole] = await climb(at, last, start, path);
  return Boolean(whole) && sameBytes(partial, oldRoot) && sameBytes(whole, root);
}

/** The proof leads from an entry for this bundle to its checkpoint. */
async function requireIncluded({ entry, index, path, note }, bundle) {
  const [, root] = index < note.size ? await climb(index, note.size - 1n, await sha256([0], entry), path) : [];
  insist(root && sameBytes(root, note.root), "The ledger proof does not lead to the ledger that it names.");
  const { kind, attestation } = decode(entry, { is: "any" });
  insist(RULES.shapes.attested.includes(kind) && attestation === (await idOf(bundle)), "The ledger proof is for another attestation.");
}

/** Step 10. Whether this browser could check the proof. */
async function checkProof(text, bundle, logKey) {
  const proof = parseProof(text);
  try {
    insist(await isLogOf(proof.note, logKey), "The ledger proof was not signed by this result’s operator.");
  } catch (error) {
    if (error instanceof NoEd25519) return false;
    throw error;
  }
  await requireIncluded(proof, bundle);
  return true;
}

/** A witness's key, from a vkey or from the card of a workspace. Null if it is neither. */
async function witnessKeyOf(given) {
  const text = given.trim();
  const [, name, id, encoded] = VKEY.exec(text) ?? [];
  if (name) {
    const [type, ...key] = fromBase64(encoded);
    const witness = await noteKey(name, COSIGNATURE, Uint8Array.from(key));
    return type === COSIGNATURE && toHex(witness.id) === id ? witness : null;
  }
  return unlessRefused(async () => {
    const card = decode(utf8(text), RULES.shapes.bundle);
    const { party } = unverified(card, "card").predicate;
    await signerOf(card, [party.signing_key], "card");
    return noteKey(party.name.replace(/[\0- +]/g, "-"), COSIGNATURE, fromBase64(party.log_key));
  });
}

const originsOf = (keys) => Promise.all([...keys].map(async (key) => `holdout-harness/${toHex(await sha256(fromBase64(key))).slice(0, 32)}`));

/** Step 12. Each witness, with the earliest time at which it cosigned this proof's checkpoint. */
async function checkWitnesses(text, bundle, trusted, witnesses) {
  insist(text !== null, "Nothing shows a witness. Add the result’s witnessed proof, which is on the custodian’s site.");
  const proof = parseProof(text);
  await requireIncluded(proof, bundle);
  const sightings = [];
  for (const witness of witnesses) {
    const [claimed, times] = [claimedIn(proof.note, witness), []];
    for (const stamped of claimed.filter(({ length }) => length === 72)) {
      const time = new DataView(stamped.buffer).getBigUint64(0);
      const message = `cosignature/v1\ntime ${time}\n${proof.note.body}`;
      if (time && time < YEAR_10000 && (await signedBy(witness, message, stamped.slice(8)))) times.push(Number(time));
    }
    const named = `The witness with the key id ${toHex(witness.id)}`;
    insist(times.length, claimed.length ? `${named} is named in a cosignature that is damaged or forged.` : `${named} has not cosigned this proof.`);
    sightings.push({ name: witness.name, id: toHex(witness.id), time: Math.min(...times) });
  }
  // A witness keeps one history for each ledger's name, so a second name would allow a second history.
  const origins = await originsOf([trusted.current, ...trusted.former.keys(), ...trusted.unlisted]);
  insist(origins.includes(proof.note.origin), "The cosigned ledger was opened by no key in your key file.");
  return sightings;
}

const isForkEvidence = (text) => /"format"\s*:\s*"holdout-harness\/fork"/.test(text);

/** Whom the key's holder vouches for, by their log keys. */
async function vouchedFor(vouchers, authority) {
  const parties = new Map();
  for (const voucher of vouchers) {
    await unlessRefused(async () => {
      const { kind, predicate } = unverified(voucher, "card", "manifest", "agreement");
      const add = (party, role) => parties.set(party.log_key, { ...party, role });
      if (kind === "card") {
        const signer = await signerOf(voucher, authority.keys, kind);
        const other = authority.unrestricted.has(signer) ? "later key" : "former key";
        if (signer === predicate.party.signing_key) add(predicate.party, signer === authority.trusted.current ? "current key" : other);
        return;
      }
      await entitledSigner(authority, voucher, authority.keys, kind);
      predicate.co_custodians?.forEach((party) => add(party, "co-custodian"));
      if (predicate.self_run) add(predicate.self_run.pilot, "pilot");
    });
  }
  return [...parties.values()];
}

/** The two checkpoints of a fork, each with its signer. */
async function checkFork(bytes, trusted) {
  const { size, branches, vouchers, rotations } = decode(bytes, RULES.shapes.fork);
  const authority = await authorityOf(trusted, rotations);
  const [parties, sides] = [await vouchedFor(vouchers, authority), []];
  for (const { checkpoint, root, proof } of branches) {
    const note = parseNote(checkpoint, "A checkpoint in the evidence is damaged.");
    const signer = parties[(await Promise.all(parties.map((party) => isLogOf(note, party.log_key)))).indexOf(true)];
    insist(signer, "A checkpoint in it was not signed by this key’s holder or by anyone it vouches for.");
    insist(await treeExtends(fromBase64(root), BigInt(size), note, proof.map(fromBase64)), "A proof in it does not lead to its checkpoint.");
    sides.push({ origin: note.origin, size: String(note.size), signer });
  }
  const [{ origin }, other] = sides;
  insist(origin === other.origin, "Its checkpoints are of two different ledgers.");
  const openers = sides.map(({ signer }) => (signer.role === "pilot" ? [signer.signing_key] : authority.keys));
  const entitled = (await Promise.all(openers.map(originsOf))).map((origins) => origins.includes(origin));
  insist(entitled.includes(true), "Its checkpoints are not of this key’s ledger.");
  insist(!entitled.includes(false), "A checkpoint in it is by someone who never could sign for that ledger.");
  insist(!sameBytes(...branches.map(({ root }) => fromBase64(root))), "Its two histories agree.");
  return { size, sides };
}
