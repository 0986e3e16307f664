"""Makes up months of New York yellow taxi trips in the shape of the official files.

They have those files' size, codec, page layout and drift: until 2023-01 the types are wider and
the last column is `airport_fee`; from 2023-02 it is `Airport_fee`; 2025 adds `cbd_congestion_fee`.
"""

import argparse
import calendar
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

REAL_ROWS = 3_000_000
ZONES = 265
UNRECORDED_SHARE = 0.047  # The last trips of a file have no payment type, and five null columns.
UNRECORDED_COLUMNS = (
    "passenger_count",
    "RatecodeID",
    "store_and_fwd_flag",
    "congestion_surcharge",
    "Airport_fee",
)
NARROWED_COLUMNS = ("VendorID", "PULocationID", "DOLocationID")
ONCE_DOUBLE_COLUMNS = ("passenger_count", "RatecodeID")

Column = NDArray[Any]


def pick(random: np.random.Generator, rows: int, weights: dict[Any, float]) -> Column:
    shares = np.array(list(weights.values()))
    return random.choice(np.array(list(weights)), rows, p=shares / shares.sum())


def journeys(random: np.random.Generator, year: int, month: int, rows: int) -> dict[str, Column]:
    seconds = calendar.monthrange(year, month)[1] * 86_400
    # Trips are in order of their hour only.
    hours = np.sort(random.integers(0, seconds // 3600, rows))
    pickup = np.datetime64(f"{year}-{month:02}-01", "s") + hours * 3600
    pickup += random.integers(0, 3600, rows)
    miles = np.round(random.lognormal(0.6, 0.9, rows), 2)
    duration = (miles**0.7 * random.lognormal(6.1, 0.35, rows)).astype(np.int64)
    busy_zones = {(zone * 37) % ZONES + 1: 0.96**zone + 0.001 for zone in range(ZONES)}
    return {
        "VendorID": pick(random, rows, {1: 24.6, 2: 75.4, 6: 0.01}),
        "tpep_pickup_datetime": pickup.astype("datetime64[us]"),
        "tpep_dropoff_datetime": (pickup + duration).astype("datetime64[us]"),
        "passenger_count": pick(random, rows, {0: 1, 1: 77, 2: 14, 3: 3, 4: 2, 5: 1.2, 6: 0.8}),
        "trip_distance": miles,
        "RatecodeID": pick(random, rows, {1: 94, 2: 3.5, 3: 0.3, 4: 0.2, 5: 0.7, 99: 1}),
        "store_and_fwd_flag": pick(random, rows, {"N": 99.6, "Y": 0.4}),
        "PULocationID": pick(random, rows, busy_zones),
        "DOLocationID": pick(random, rows, busy_zones),
        "payment_type": pick(random, rows, {1: 82, 2: 15.5, 3: 0.7, 4: 1.6}),
    }


def charges(random: np.random.Generator, trips: dict[str, Column]) -> dict[str, Column]:
    rows = len(trips["trip_distance"])
    sign = pick(random, rows, {1.0: 98.8, -1.0: 1.2})  # Refunds.
    fare = 3 + 0.7 * np.round(trips["trip_distance"] * random.uniform(4.5, 8, rows) + 2)
    tip_share = pick(random, rows, {0.0: 6, 0.1: 10, 0.15: 12, 0.2: 50, 0.25: 15, 0.3: 7})
    extra = pick(random, rows, {0.0: 43, 1.0: 19, 2.5: 24, 3.5: 6, 5.0: 7, 7.5: 1})
    parts = {
        "fare_amount": fare,
        "extra": extra,
        "mta_tax": pick(random, rows, {0.5: 99, 0.0: 1}),
        "tip_amount": (fare + extra + 4) * tip_share * (trips["payment_type"] == 1),
        "tolls_amount": pick(random, rows, {0.0: 93, 6.94: 6.5, 13.38: 0.3, 15.38: 0.2}),
        "improvement_surcharge": np.ones(rows),
    }
    surcharges = {
        "congestion_surcharge": pick(random, rows, {2.5: 92, 0.0: 8}),
        "Airport_fee": pick(random, rows, {0.0: 92, 1.75: 8}),
    }
    total = np.sum([*parts.values(), *surcharges.values()], axis=0)
    amounts = {**parts, "total_amount": total, **surcharges}
    return {name: np.round(amount * sign, 2) + 0.0 for name, amount in amounts.items()}


def make_month(year: int, month: int, rows: int) -> pa.Table:
    """The same arguments always give the same trips."""
    random = np.random.default_rng([year, month])
    columns = journeys(random, year, month, rows)
    unrecorded = np.arange(rows) >= rows * (1 - UNRECORDED_SHARE)
    columns["payment_type"][unrecorded] = 0
    columns |= charges(random, columns)
    if year >= 2025:
        columns["cbd_congestion_fee"] = pick(random, rows, {0.75: 65, 0.0: 35})

    is_old = (year, month) <= (2023, 1)
    arrays = {}
    for name, values in columns.items():
        if is_old and name in ONCE_DOUBLE_COLUMNS:
            values = values.astype(np.float64)
        if not is_old and name in NARROWED_COLUMNS:
            values = values.astype(np.int32)
        array = pa.array(values, mask=unrecorded if name in UNRECORDED_COLUMNS else None)
        arrays["airport_fee" if is_old and name == "Airport_fee" else name] = array
    return pa.table(arrays)


def month_path(folder: Path, year: int, month: int) -> Path:
    """Where a month lies below the root of the official site, or of a copy of it."""
    return folder / "trip-data" / f"yellow_tripdata_{year}-{month:02}.parquet"


def write_month(folder: Path, year: int, month: int, rows: int = REAL_ROWS) -> Path:
    """Writes a month at its `month_path`, and returns that."""
    path = month_path(folder, year, month)
    path.parent.mkdir(parents=True, exist_ok=True)
    is_old = (year, month) <= (2023, 1)
    unfinished = path.with_suffix(".part")
    pq.write_table(
        make_month(year, month, rows),
        unfinished,
        version="1.0" if is_old else "2.6",
        compression="gzip" if is_old else "zstd",
        compression_level=6 if is_old else 1,
        write_statistics=is_old,
        row_group_size=max(rows, 1) if is_old else 1 << 20,
        data_page_version="1.0",
        max_rows_per_page=1 << 30,  # Their writer ended a page by its size alone.
    )
    return unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--year", type=int, default=2024)
    parser.add_argument("--months", type=int, default=12)
    parser.add_argument("--rows", type=int, default=REAL_ROWS, help="in each month")
    options = parser.parse_args()
    for month in range(1, options.months + 1):
        print(write_month(options.folder, options.year, month, options.rows), flush=True)


if __name__ == "__main__":
    main()
