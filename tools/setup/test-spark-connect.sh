#!/usr/bin/env bash
# The Python in which the tests talk to Spark Connect: all of .tools/venv, and the client's packages.
set -euo pipefail

cat python/pins/python.txt python/pins/connect.txt | cmp -s - .tools/connect/pins.txt && exit 0
.tools/venv/bin/python -m venv --without-pip .tools/connect
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
.tools/venv/bin/python -c "$packages" >"$(.tools/connect/bin/python -c "$packages")/parent.pth"
.tools/connect/bin/python -m pip install -q --disable-pip-version-check \
    -r python/pins/python.txt -r python/pins/connect.txt
cat python/pins/python.txt python/pins/connect.txt >.tools/connect/pins.txt
