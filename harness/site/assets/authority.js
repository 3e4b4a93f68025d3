// trust/keyfile.py and authority.py: which keys speak for a custodian, and for which statements.

const FORMER = "HOLDOUT HARNESS FORMER KEY";
const [KEY_BYTES, ID_BYTES] = [91, 32];

/** A key file's current key, what each former key had signed, and any further keys. Null if it is damaged. */
async function keysOf(text) {
  const blocks = (label) => [...text.matchAll(new RegExp(`-----BEGIN ${label}-----([^-]*)-----END ${label}-----`, "g"))];
  const canonical = async ([, block]) => {
    const loaded = await loadKey(block.replace(/[^A-Za-z0-9+/=]/g, ""));
    return toBase64(new Uint8Array(await crypto.subtle.exportKey("spki", loaded)));
  };
  const keys = await Promise.all(blocks("PUBLIC KEY").map(canonical)).catch(() => []);
  const records = blocks(FORMER).map(([, block]) => block.replace(/\s/g, ""));
  if (!records.every(isBase64) || text.split(FORMER).length !== 2 * records.length + 1) return null;
  const former = new Map();
  for (const record of records.map(fromBase64)) {
    if (record.length < KEY_BYTES || (record.length - KEY_BYTES) % ID_BYTES) return null;
    former.set(toBase64(record.subarray(0, KEY_BYTES)), new Set(toHex(record.subarray(KEY_BYTES)).match(/.{64}/g)));
  }
  const [current, ...unlisted] = keys.filter((key) => !former.has(key));
  return current ? { current, former, unlisted } : null;
}

/** A key file, read together with the rotations that came with one result. */
async function authorityOf(trusted, rotations) {
  const links = [];
  for (const rotation of rotations) {
    const { card } = unverified(rotation, "rotation").predicate;
    const { party, replaces } = unverified(card, "card").predicate;
    await signerOf(card, [party.signing_key], "record of a new key");
    insist(replaces !== null, "A change of key does not name the key that it replaces.");
    await signerOf(rotation, [replaces], "change of key");
    links.push([replaces, party.signing_key]);
  }
  // A former key may not name a successor, since whoever stole it could then name their own.
  const unrestricted = new Set([trusted.current]);
  for (const [old, next] of links) if (unrestricted.has(old) && !trusted.former.has(next)) unrestricted.add(next);
  const keys = new Set([...unrestricted, ...trusted.former.keys(), ...trusted.unlisted]);
  for (const [old, next] of [...links].reverse()) if (keys.has(next)) keys.add(old);
  return { trusted, unrestricted, keys, replaced: new Set(links.map(([old]) => old)), onTrust: false };
}

/** Which of `keys` signed the bundle. `vouched`: it lies inside what an unrestricted key signed. */
async function entitledSigner(authority, bundle, keys, what, vouched = false) {
  const key = await signerOf(bundle, keys, what);
  if (vouched || authority.unrestricted.has(key) || !authority.keys.has(key)) return key;
  const named = `The ${what} was signed with a former key of the custodian (${await fingerprint(key)})`;
  const { former, unlisted } = authority.trusted;
  if (former.has(key)) {
    insist(former.get(key).has(await idOf(bundle)), `${named}, and is not among what that key had signed when it was replaced. The key may have been stolen.`);
  } else {
    insist(unlisted.includes(key), `${named}, and this key file does not say what that key had signed. Ask the custodian for the whole of signing.pub.`);
    authority.onTrust = true;
  }
  return key;
}

/** The signer of a result that no pilot ran, and who that is to the holder of the key file. */
async function custodianSigner(authority, bundle, coCustodians) {
  const signer = await entitledSigner(authority, bundle, [...authority.keys, ...coCustodians.map((party) => party.signing_key)], "result");
  insist(!authority.replaced.has(signer), "The result was signed with a key that its own changes of key had replaced.");
  if (authority.unrestricted.has(signer)) return { signer, role: signer === authority.trusted.current ? "current key" : "later key" };
  return { signer, role: authority.keys.has(signer) ? "former key" : "co-custodian" };
}
