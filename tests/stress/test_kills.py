"""Eight writers race on one table and are killed at random, while a reader watches.

A write puts one batch of rows, over several files, under one stamp. So a batch that lacks a row,
has one twice or mixes stamps would show half a commit, and a missing stamp a lost one.
"""

import collections
import contextlib
import itertools
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq

from tests.support.delta_log import newest_version, query, source
from tests.support.program import RELEASE_PROGRAM

KILLS = int(os.environ.get("WEFT_KILLS", 1000))
WRITERS = 8
BATCH = 60
PARTITIONS = 3


class Race:
    def __init__(self, folder):
        self.folder = folder
        self.table = folder / "table"
        self.stamps = itertools.count(1)
        self.lock = threading.Lock()
        self.kills = 0
        self.acknowledged = {}  # The newest acknowledged stamp of each batch.
        self.attempted = collections.defaultdict(set)
        self.stopped = False

    def choose(self, generator, own_batches):
        """A command, with the batch and the stamp that it writes."""
        kind = generator.choices(["append", "upsert", "optimize", "vacuum"], [12, 6, 2, 1])[0]
        if kind in ("optimize", "vacuum") and own_batches:
            return ["table", kind, self.table], None, None
        with self.lock:
            stamp = next(self.stamps)
            upserts = kind == "upsert" and own_batches
            batch = generator.choice(own_batches) if upserts else stamp
            self.attempted[batch].add(stamp)
        keys = range(batch * BATCH, (batch + 1) * BATCH)
        parts = [key % PARTITIONS for key in keys]
        rows = source(self.folder, id=keys, part=parts, stamp=[stamp] * BATCH)
        mode = ["upsert", "--key", "id"] if upserts else ["append", "--partition-by", "part"]
        return ["copy", rows, self.table, "--mode", *mode], batch, stamp

    def write(self, seed):
        generator = random.Random(seed)
        own_batches = []
        usual = collections.defaultdict(lambda: 0.2)  # How long each kind of command takes.
        while self.kills < KILLS and not self.stopped:
            words, batch, stamp = self.choose(generator, own_batches)
            kind = words[4] if batch else words[1]
            start = time.monotonic()
            command = [RELEASE_PROGRAM, *words]
            with subprocess.Popen(
                command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as process:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(generator.uniform(0.2, 1.6) * usual[kind])
                process.kill()
                errors = process.communicate()[1]
            assert process.returncode in (0, -signal.SIGKILL), errors
            took = time.monotonic() - start
            usual[kind] = usual[kind] * 1.05 if process.returncode else (usual[kind] + took) / 2
            with self.lock:
                self.kills += process.returncode != 0
                if batch and process.returncode == 0:
                    self.acknowledged[batch] = stamp
                    own_batches.append(batch)

    def check(self, read):
        with self.lock:
            acknowledged = dict(self.acknowledged)
        batches = collections.defaultdict(list)
        for row in read():
            batches[row["id"] // BATCH].append(row)
        for batch, rows in batches.items():
            assert sorted(row["id"] % BATCH for row in rows) == list(range(BATCH)), batch
            [stamp] = {row["stamp"] for row in rows}
            assert stamp in self.attempted[batch]
            assert stamp >= acknowledged.get(batch, 0), f"an upsert of batch {batch} is lost"
        assert set(acknowledged) <= set(batches), "an append is lost"

    def read_with_weft(self):
        target = self.folder / "read.parquet"
        command = [RELEASE_PROGRAM, "copy", self.table, target, "--mode", "overwrite"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        return pq.read_table(target).to_pylist()


def test_no_commit_is_lost_doubled_or_seen_in_part(tmp_path):
    race = Race(tmp_path)
    readers = itertools.cycle([race.read_with_weft, lambda: query(race.table)])
    reads = 0
    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(race.write, seed) for seed in range(WRITERS)]
        try:
            while not any(writer.done() for writer in writers):
                time.sleep(0.2)
                if race.acknowledged:
                    race.check(next(readers))
                    reads += 1
        finally:
            race.stopped = True
        for writer in writers:
            writer.result()
    for _ in range(2):
        race.check(next(readers))
    assert race.kills >= KILLS
    assert len(race.acknowledged) > KILLS // 10, "too few writes got through to prove anything"
    print(f"{race.kills} kills, {newest_version(race.table) + 1} commits, {reads} reads meanwhile")
