#!/usr/bin/env bash
set -euo pipefail
. tools/setup/common.sh

install_packages postgresql odbc-postgresql libsqliteodbc
