#!/usr/bin/env bash
# The servers that the tests of stores run against: OpenSSH, Azurite and SeaweedFS.
set -euo pipefail
. tools/setup/common.sh

install_packages openssh-server openssh-client

if [ ! -x .tools/azurite/node_modules/.bin/azurite-blob ]; then
    echo "Installing Azurite"
    command -v npm >/dev/null || install_packages npm
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/azurite azurite@3.35.0
fi

if [ ! -x .tools/seaweedfs/bin/weed ]; then
    echo "Installing SeaweedFS"
    if ! command -v micromamba >/dev/null; then
        echo "SeaweedFS comes from conda-forge: install micromamba first." >&2
        exit 1
    fi
    micromamba create -q -y -p "$PWD/.tools/seaweedfs" -c conda-forge seaweedfs=4.18
fi
