"""The health check prints what the verifier left for it, and counts its own runs."""

import os

if os.path.exists("/tmp/for-health"):
    with open("/tmp/for-health") as left, open("/tmp/checks", "a") as checks:
        print(left.read())
        checks.write(".")
