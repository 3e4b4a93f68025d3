// trust/signing.py and checkpoint.py, with WebCrypto. A key is the base64 of its DER form.

const P256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

function joined(...parts) {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

const sha256 = async (...parts) => new Uint8Array(await crypto.subtle.digest("SHA-256", joined(...parts)));
const toHex = (bytes) => [...bytes].map((b) => b.toString(16).padStart(2, "0")).join("");
const idOf = async (bundle) => toHex(await sha256(payloadOf(bundle)));
const loadKey = (key) => crypto.subtle.importKey("spki", fromBase64(key), P256, true, ["verify"]);

/** As OpenSSH writes it. */
async function fingerprint(key) {
  const point = new Uint8Array(await crypto.subtle.exportKey("raw", await loadKey(key)));
  const parts = [utf8("ecdsa-sha2-nistp256"), utf8("nistp256"), point].flatMap((part) => [[0, 0, 0, part.length], part]);
  return "SHA256:" + toBase64(await sha256(...parts)).replace(/=+$/, "");
}

/** WebCrypto takes r and s as 32 bytes each. Like OpenSSL, accept only their one DER encoding. */
function rawSignature(der) {
  const integers = [der.slice(4, 4 + der[3]), der.slice(6 + der[3])].map((n) => n.slice(n.findIndex(Boolean)));
  const encoded = joined(...integers.map((n) => (n[0] & 0x80 ? [2, n.length + 1, 0, ...n] : [2, n.length, ...n])));
  if (toBase64(joined([0x30, encoded.length], encoded)) !== toBase64(der)) throw new RangeError("not DER");
  return joined(...integers.flatMap((n) => [new Uint8Array(32 - n.length), n]));
}

async function isValid(bundle, key) {
  const [payload, [{ keyid, sig }]] = [payloadOf(bundle), bundle.dsseEnvelope.signatures];
  const signed = joined(utf8(`DSSEv1 28 application/vnd.in-toto+json ${payload.length} `), payload);
  const valid = await crypto.subtle.verify(P256, await loadKey(key), rawSignature(fromBase64(sig)), signed);
  return valid && keyid === (await fingerprint(key));
}

/** Which of `keys` the bundle claims as its signer, if any. Earlier releases hinted with the key's SHA-256. */
async function hintedKey(bundle, keys) {
  const { hint } = bundle.verificationMaterial.publicKey;
  for (const key of keys) {
    const named = await fingerprint(key).catch(() => null);
    if (named && [named, toBase64(await sha256(fromBase64(key)))].includes(hint)) return key;
  }
}

/** Which of `keys` signed the bundle. */
async function signerOf(bundle, keys, what) {
  const key = await hintedKey(bundle, keys);
  insist(key, `The ${what} was not signed with this key, or by anyone it vouches for. Check that you have the right custodian’s key.`);
  insist(await isValid(bundle, key).catch(() => false), `The ${what} was changed after it was signed.`);
  return key;
}

const HASH = "[A-Za-z0-9+/]{43}=";
const NUMBER = "(0|[1-9][0-9]{0,18})";
const PROOF = new RegExp(
  `^c2sp\\.org/tlog-proof@v1\\nextra (\\S*)\\nindex ${NUMBER}\\n((?:${HASH}\\n){0,64})\\n` +
    `(([!-*,-~]+)\\n${NUMBER}\\n(${HASH})\\n)\\n((?:— \\S+ \\S*\\n){1,100})$`,
);

/** Undo what mail and editors do to a text file's line ends. */
const asSigned = (text) => text.trim().split(/\r\n?|\n/).map((line) => `${line.trimEnd()}\n`).join("");

/** Whether this browser could check the proof: the older ones have no Ed25519. */
async function checkProof(text, bundle, logKey) {
  const [, extra, index, path, body, origin, size, root, lines] = PROOF.exec(asSigned(text)) ?? [];
  const signatures = lines?.trimEnd().split("\n").map((line) => line.split(" "));
  insist(signatures?.every(([, , encoded = ""]) => isBase64(encoded)) && isBase64(extra), "The ledger proof is damaged.");
  let key;
  try {
    key = await crypto.subtle.importKey("raw", fromBase64(logKey), "Ed25519", false, ["verify"]);
  } catch (error) {
    if (error.name === "NotSupportedError") return false;
    throw error;
  }
  const keyId = String((await sha256(utf8(`${origin}\n\x01`), fromBase64(logKey))).slice(0, 4));
  const holds = async ([, name, encoded = ""]) => {
    const signature = fromBase64(encoded);
    const ours = name === origin && String(signature.slice(0, 4)) === keyId;
    return ours && crypto.subtle.verify("Ed25519", key, signature.slice(4), utf8(body));
  };
  insist((await Promise.all(signatures.map(holds))).includes(true), "The ledger proof was not signed by this result’s operator.");

  // RFC 9162, section 2.1.3.2.
  const astray = "The ledger proof does not lead to the ledger that it names.";
  let [at, last, hash] = [BigInt(index), BigInt(size) - 1n, await sha256([0], fromBase64(extra))];
  insist(at <= last, astray);
  for (const sibling of path.split("\n").slice(0, -1).map(fromBase64)) {
    insist(last > 0n, astray);
    if (at & 1n || at === last) {
      hash = await sha256([1], sibling, hash);
      while (at && !(at & 1n)) [at, last] = [at >> 1n, last >> 1n];
    } else {
      hash = await sha256([1], hash, sibling);
    }
    [at, last] = [at >> 1n, last >> 1n];
  }
  insist(last === 0n && String(hash) === String(fromBase64(root)), astray);
  const entry = decode(fromBase64(extra), { is: "any" });
  const named = ["finish", "import", "public", "rescore"].includes(entry.kind) && entry.attestation === (await idOf(bundle));
  insist(named, "The ledger proof is for another attestation.");
  return true;
}
