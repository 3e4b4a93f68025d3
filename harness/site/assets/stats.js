// harness/stats/binomial.py, for the browser.

function logFactorial(n) {
  if (n < 20) return n < 2 ? 0 : Math.log(n) + logFactorial(n - 1);
  // Stirling's series.
  const correction = 1 / (12 * n) - 1 / (360 * n ** 3) + 1 / (1260 * n ** 5);
  return n * Math.log(n) - n + Math.log(2 * Math.PI * n) / 2 + correction;
}

function cdf(k, n, p) {
  if (k < 0) return 0;
  if (k >= n) return 1;
  if (k > n * p) return 1 - cdf(n - k - 1, n, 1 - p);
  const ways = logFactorial(n) - logFactorial(k) - logFactorial(n - k);
  let term = Math.exp(ways + k * Math.log(p) + (n - k) * Math.log1p(-p));
  let total = term;
  for (; k > 0 && term > total * 1e-16; k--) {
    term *= (((1 - p) / p) * k) / (n - k + 1);
    total += term;
  }
  return total;
}

function upperLimit(k, n, alpha) {
  if (k >= n) return 1;
  let [low, high] = [k / n, 1];
  while (high - low > 1e-10) {
    const p = (low + high) / 2;
    if (cdf(k, n, p) > alpha / 2) low = p;
    else high = p;
  }
  return high;
}

const lowerLimit = (k, n, alpha) => 1 - upperLimit(n - k, n, alpha);
const mcnemar = (a, b) => Math.min(1, 2 * cdf(Math.min(a, b), a + b, 0.5));
