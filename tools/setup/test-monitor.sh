#!/usr/bin/env bash
# The browser that tests the monitor, and the tools that check its code.
set -euo pipefail
. tools/setup/common.sh

command -v chromium >/dev/null || install_packages chromium fonts-dejavu-core
command -v npm >/dev/null || install_packages npm

packages=(typescript@7.1.2 @biomejs/biome@2.6.12)
if ! grep -qsxF "${packages[*]}" .tools/web/installed; then
    echo "Installing ${packages[*]}"
    npm install --silent --no-package-lock --ignore-scripts --prefix .tools/web "${packages[@]}"
    echo "${packages[*]}" >.tools/web/installed
fi
