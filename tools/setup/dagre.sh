#!/usr/bin/env bash
# Fetches dagre, which lays out the monitor's graphs, into .tools/dagre.
set -euo pipefail
. tools/setup/common.sh

version=3.1.5
checksum=dc352ee4e09d57d057d1770426dde7a3e5a736cbf6b82dda228e8abf5929df89
! grep -qsxF "/* dagre $version" .tools/dagre/dagre.js || exit 0

echo "Fetching dagre $version"
command -v npm >/dev/null || install_packages npm
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
package=$downloads/$(cd "$downloads" && npm pack --silent "@dagrejs/dagre@$version")
echo "$checksum  $package" | sha256sum --check --quiet

# The program carries this one file, so the licence goes into it.
{
    echo "/* dagre $version"
    tar -xzOf "$package" package/LICENSE
    echo "*/"
    tar -xzOf "$package" package/dist/dagre.esm.js | grep -v '^//# sourceMappingURL'
} >"$downloads/dagre.js"
install -D -m 644 "$downloads/dagre.js" .tools/dagre/dagre.js
