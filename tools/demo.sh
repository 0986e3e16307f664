#!/usr/bin/env bash
# Lands a year of made-up taxi trips through examples/taxi, and prints a query over the table.
set -euo pipefail
cd "$(dirname "$0")/.."

export TLC_MIRROR=$PWD/build/demo/months
workspace=(-w examples/taxi --env mirror --data build/demo/data --offline)

if [ ! -f "$TLC_MIRROR/trip-data/yellow_tripdata_2024-12.parquet" ]; then
    echo "Making twelve months of 1,000,000 trips each"
    .tools/venv/bin/python tools/taxi.py "$TLC_MIRROR" --rows 1000000 >/dev/null
fi
rm -rf build/demo/data # The pipeline appends.

build/weft run "${workspace[@]}" load_trips
echo
build/weft sql "${workspace[@]}" "
    SELECT strftime(tpep_pickup_datetime, '%Y-%m') AS month, count(*) AS trips,
           round(avg(trip_distance), 2) AS miles, round(avg(total_amount), 2) AS dollars
    FROM Taxi.trips GROUP BY month ORDER BY month"
printf '\nThe Delta table is build/demo/data/Taxi.Lakehouse/Tables/trips\n'
