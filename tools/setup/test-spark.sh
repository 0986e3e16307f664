#!/usr/bin/env bash
# Java, and Delta Lake's jars for the Spark that the tests read tables with.
set -euo pipefail
. tools/setup/common.sh

[ ! -f .tools/spark/complete ] || exit 0
command -v java >/dev/null || install_packages default-jre-headless
command -v mvn >/dev/null || install_packages maven
for artifact in delta-spark_2.13 delta-storage; do
    mvn -q -B dependency:copy -Dartifact="io.delta:$artifact:4.0.1" -DoutputDirectory=.tools/spark
done
touch .tools/spark/complete
