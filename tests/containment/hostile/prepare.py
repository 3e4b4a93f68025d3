"""Run at build time: folders that anyone may write, and an account whose *name* is the forced uid."""

import compileall
import os

for folder in ("/data", "/spelling", "/open", "/etc"):
    os.makedirs(folder, exist_ok=True)
    os.chmod(folder, 0o777)
with open("/etc/passwd", "w") as accounts:
    accounts.write("root:x:0:0::/:/none\n65534:x:0:0::/:/none\n")
with open("/etc/group", "w") as groups:
    groups.write("root:x:0:65534\n65534:x:0:\n")
compileall.compile_dir("/hostile", quiet=1)
