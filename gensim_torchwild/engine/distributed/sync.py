"""A run on several machines: who trains which jobs, and the rounds in which ranks merge what they have learnt."""

from __future__ import annotations

import logging
import math
import time
import zlib
from collections.abc import Iterator

import numpy as np

from ...corpus.job import Decoder, Limits, Mapper, Vocabulary
from ...corpus.text.ranges import TextFiles
from ...kernels.interface import Job, Settings, Tally
from ...system.arrays import NOTHING, Array, bounds_of
from ..epoch import EpochConfig
from ..ring import Ring
from ..trainer import Cluster
from . import agreement
from .damping import curvatures
from .merging import Replica, merge
from .ranks import Ranks

logger = logging.getLogger("gensim_torchwild")

#: Every rank decodes one job in this many, whoever trains it. Those tell the uses of rows, and corpora that differ.
_SAMPLED = 16
#: A row waits for this many updates in all, over the number of ranks. Most rows are rare, and would fill each merge.
_FEWEST_UPDATES = 512
#: This many rows are drawn to estimate the curvature.
_ROWS_DRAWN = 1500
_CHUNK_BYTES = 32 << 20
#: The owners of a tag that no rank has trained, and of one that several have.
_UNSEEN = -1
_SHARED = -2


def round_shares(settings: Settings, trainers: int) -> tuple[float, float]:
    """Return the length of a round as a share of all that has been trained so far, and the most as a share of the run.

    Young rows move fast, and the more so where ranks share the input rows too. Each rank misses all the others' work.
    """
    growth, longest = (0.1, 1 / 16) if settings.traits.reads_words else (0.5, 1 / 8)
    return growth / (trainers - 1), longest / (trainers - 1)


class Split(Cluster):
    """A run in which the first ranks take jobs in turn, and merge their weights in rounds."""

    splits = True

    def __init__(self, ranks: Ranks, trainers: int, workers: int, words: tuple[float, float, float]) -> None:
        """`words` are those of the whole run, those that rank 0 trains alone at its start, and those that are done."""
        self._ranks = ranks
        self.rank = ranks.rank
        self.size = ranks.size
        self._trainers = trainers
        everyone = ranks.gather((workers, *words))
        self._workers, self._run_words, self._solo_words, self._done = map(max, zip(*everyone, strict=True))
        self._random = np.random.default_rng(0)
        self._vocabulary: Vocabulary | None = None
        self._settled = True
        self._tagged: list[tuple[Array, Array, Array, int]] = []

    def before_reading(self, files: TextFiles | None, limits: Limits, mapper: Mapper) -> Mapper:
        agreement.check(self._ranks, {"batch_words": limits, **agreement.file_facts(files)})
        return self._ranks.widened(mapper, self._workers)

    def begin_epoch(self, config: EpochConfig, vocabulary: Vocabulary, decoder: Decoder) -> None:
        facts = {**config.schedule._asdict(), "seed": config.seed}
        # With no callbacks the description of the model stays the same object, and nothing can have changed it.
        touched = vocabulary is not self._vocabulary
        agreement.check(self._ranks, facts | (agreement.model_facts(config, vocabulary) if touched else {}))
        if touched:
            self._replicas = {name: Replica(table) for name, table in config.tables.weights.in_use().items()}
        self._vocabulary = vocabulary
        self._config = config
        self._decoder = decoder
        if self._settled:
            #: Which rank trains each tag. Those that several do are merged in every round.
            self._owners = np.full(len(config.tables.weights.docs), _UNSEEN, np.int32)
            self._uses = np.zeros(len(config.tables.keep))
            self._jobs = 0
            self._sampled = 0
            self._begin_round(self._done)
        #: The job, the words before it and a checksum so far, by which ranks know that they are at the same place.
        self._place = (0, 0, 0)
        self._alpha = config.schedule.alpha
        self._ranks.bytes_sent = 0
        self._merges = 0
        self._seconds = 0.0

    def _begin_round(self, done: float) -> None:
        shortest = self._config.limits.job * self._workers * self._trainers
        growth, longest = round_shares(self._config.settings, self._trainers)
        self._round_words = max(min(growth * done, longest * self._run_words), shortest, self._solo_words - done)
        self._round_end = done + self._round_words

    def share(self, jobs: Iterator[Job | None], ring: Ring) -> Iterator[Job | None]:
        schedule = self._config.schedule
        all_ranks = self._trainers * self._config.limits.job
        for job in jobs:
            if job is None:
                yield None
                continue
            if (done := self._done + job.words_before) >= self._round_end:
                self._merge(last=False)
                self._begin_round(done)
            owner = 0 if (alone := done < self._solo_words) else job.number % self._trainers
            self._note(job, owner)
            self._alpha = float(schedule.at(schedule.progress(job.texts_before, job.words_before)))
            if owner == self.rank:
                # Workers must have enough to do during a merge, but not the jobs of several rounds.
                while ring.waiting() > (self._workers if alone else self._round_words / all_ranks):
                    time.sleep(ring.slack())
                    yield None
                yield job

    def _note(self, job: Job, owner: int) -> None:
        """Count a job's words and tags, and add it to the checksum. Every rank does this for every job."""
        rows = next(self._decoder([job])).words if self._jobs % _SAMPLED == 0 else NOTHING
        if len(rows):
            np.add.at(self._uses, rows[(rows >= 0) & (rows < len(self._uses))], 1.0)
        self._jobs += 1
        self._sampled = self._sampled + bool(len(rows))
        checksum = self._place[-1]
        for part in (job.word_ends, job.tags, rows):
            checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
        self._place = job.number, job.words_before, checksum
        if len(job.tags):
            self._tagged.append((job.tags, job.tag_ends, job.word_ends, owner))

    def _count_tags(self, docs: Replica) -> None:
        """Note who has trained the tags of this round's jobs, and how many words this rank gave each."""
        for owner in range(self._trainers):
            if jobs := [job for *job, rank in self._tagged if rank == owner]:
                tags, tag_ends, word_ends = map(np.concatenate, zip(*jobs, strict=True))
                self._owners[tags] = np.where(np.isin(self._owners[tags], (_UNSEEN, owner)), owner, _SHARED)
                if owner == self.rank:
                    firsts = bounds_of([len(ends) for _, ends, _ in jobs])[:-1]
                    counts, words = (np.diff(ends, prepend=0) for ends in (tag_ends, word_ends))
                    counts[firsts] = tag_ends[firsts]
                    words[firsts] = word_ends[firsts]
                    np.add.at(docs.updates, tags, words.repeat(counts).astype(np.float32))
        self._tagged.clear()

    def _estimate(self) -> None:
        """Estimate each table's curvature, and the updates that a rank has made to each word's rows since their merge.

        Those decide which rows are due, so they are found by exact operations, which give all ranks the same bits.
        """
        settings = self._config.settings
        tables = self._config.tables
        replicas = self._replicas
        uses = self._uses * (tables.keep / 2**32) * (self._jobs / max(self._sampled, 1) / self._trainers)
        drawn = np.diff(tables.cumulative.astype(np.float64), prepend=0) / tables.cumulative[-1] * math.fsum(uses)
        # A word is in the window of each of its neighbours, and in skip-gram is predicted from each.
        updates = {"words": uses * settings.context, "outputs": uses * settings.predictions_per_word}
        updates["outputs"][: len(drawn)] += drawn * settings.negative * settings.predictions_per_word
        samples = {"docs": replicas["docs"].changed_rows(self._random)} if "docs" in replicas else {}
        for name in replicas.keys() & updates.keys():
            replicas[name].updates[: len(uses)] += updates[name]
            sums = updates[name].cumsum()
            samples[name] = sums[:-1].searchsorted(np.linspace(0, sums[-1], _ROWS_DRAWN, endpoint=False), "right")
        found = curvatures(settings, {name: replica.weights for name, replica in replicas.items()}, samples)
        for name, replica in replicas.items():
            replica.curvature = found[name]
        self._uses[:] = 0
        self._jobs = 0
        self._sampled = 0

    def _merge(self, last: bool) -> None:
        """Merge the rows that are due. A document that only one rank trains waits for the `last` merge."""
        started = time.perf_counter()
        fewest = 0 if last else _FEWEST_UPDATES / self._trainers**2
        self._estimate()
        due: dict[Replica, Array] = {each: np.flatnonzero(each.updates >= fewest) for each in self._replicas.values()}
        if docs := self._replicas.get("docs"):
            self._count_tags(docs)
            if last:  # workers find a file's tags themselves; one that several ranks trained filled their jobs
                docs.updates[self._owners == _UNSEEN] = self._config.limits.job
            else:
                due[docs] = np.flatnonzero(self._owners == _SHARED)
        step = max(_CHUNK_BYTES // (4 * self._config.settings.hidden), 1)
        for start in range(0, max(map(len, due.values())), step):
            chunk = {replica: rows[start : start + step] for replica, rows in due.items()}
            merge(self._ranks, self._trainers, self._workers, (last, *self._place), chunk, self._alpha, last)
        for replica, rows in due.items():
            replica.updates[rows] = 0
        self._merges += 1
        self._seconds = self._seconds + time.perf_counter() - started

    def end_epoch(self, totals: Tally, goes_on: bool) -> Tally:
        # Documents that rank 0 has trained alone change hands in the next epoch, and so are merged now.
        self._settled = not all(self._ranks.gather(goes_on)) or self._done < self._solo_words
        if self._settled:
            self._merge(last=True)
        sent, everyone = zip(*self._ranks.gather((self._ranks.bytes_sent, totals)), strict=True)
        totals = Tally.of(everyone)
        self._done += totals.raw_words
        logger.info("ranks merged %i times in %.2f s, and exchanged %i bytes", self._merges, self._seconds, sum(sent))
        return totals

    def wait_for_all(self) -> None:
        self._ranks.gather(None)

    def close(self) -> None:
        self._replicas = {}
        self._ranks.close()
