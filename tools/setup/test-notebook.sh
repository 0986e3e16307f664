#!/usr/bin/env bash
# The Python that the tests' notebooks run in: all of .tools/venv, and weft's pinned packages.
# pandas is kept out of .tools/venv itself, where it would change what pyarrow gives and costs.
set -euo pipefail
. tools/setup/common.sh

install_packages iproute2

cat python/pins/python.txt python/pins/spark.txt | cmp -s - .tools/notebook/pins.txt && exit 0
.tools/venv/bin/python -m venv --without-pip .tools/notebook
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
.tools/venv/bin/python -c "$packages" >"$(.tools/notebook/bin/python -c "$packages")/parent.pth"
.tools/notebook/bin/python -m pip install -q --disable-pip-version-check \
    -r python/pins/python.txt -r python/pins/spark.txt
cat python/pins/python.txt python/pins/spark.txt >.tools/notebook/pins.txt
