#!/usr/bin/env bash
set -euo pipefail
. tools/setup/common.sh

[ -x /usr/sbin/nginx ] || install_packages nginx-light
