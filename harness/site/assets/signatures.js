// trust/signing.py, with WebCrypto. A key is the base64 of its DER form.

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
