"""Plain SGD in NumPy, one row at a time, on the steps of a job in the order that its strands take them."""

import itertools

import numpy as np

from gensim_torchwild.kernels.compiled.loops import INTERVAL
from gensim_torchwild.kernels.negatives import draw_negatives
from gensim_torchwild.kernels.tuning import tuning_of

MASK = 2**64 - 1


def _scramble(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def radius_at(position, settings, seed):
    state = _scramble(_scramble(seed) + 1) * 6364136223846793005 + 1442695040888963407
    bits = _scramble(state + 0x9E3779B97F4A7C15 * position & MASK) >> 32
    shrinks = settings.shrink_windows and not settings.traits.concatenates
    return 1 + (bits * settings.window >> 32) if shrinks else settings.window


class Oracle:
    """`miss(score, label, sampling)` is `label - sigmoid(score)`."""

    def __init__(self, settings, tables, miss):
        self.settings, self.tables, self.miss, self.loss, self.predictions = settings, tables, miss, 0.0, 0
        self.weights = {name: table.astype(float) for name, table in tables.weights.in_use().items()}

    def train(self, job, strands):
        self.drawn = self.first_draw = 0
        self.negatives = draw_negatives(
            job.seed, self.tables, 1_000_000, strands > 1 and tuning_of(self.settings).quasi_random
        )
        texts = zip(np.split(job.words, job.word_ends), np.split(job.tags, job.tag_ends), job.alphas, strict=False)
        places = [
            (words[words >= 0], at, [("docs", tag) for tag in tags], alpha)
            for words, tags, alpha in texts
            for at in range((words >= 0).sum())
        ]
        places = [(*place, radius_at(n, self.settings, job.seed)) for n, place in enumerate(places)]
        places = places[(job.words[: job.lead] >= 0).sum() : (job.words[: len(job.words) - job.trail] >= 0).sum()]
        cuts = [len(places) * k // strands for k in range(strands + 1)]
        turns = [self.turns(places[low:high], strands > 1) for low, high in itertools.pairwise(cuts)]
        goal = INTERVAL
        while any([next(strand, False) for strand in turns]):  # noqa: C419
            turns = turns[1:] + turns[:1]
            if self.predictions >= goal:
                goal, self.first_draw = self.predictions + INTERVAL, self.drawn

    def turns(self, places, several):
        settings, traits, cursor = self.settings, self.settings.traits, [0]
        reuses = itertools.cycle([True, True, False])
        for words, at, tags, alpha, radius in places:
            self.alpha = alpha
            around = [k for k in range(at - radius, at + radius + 1) if k != at and traits.reads_words]
            context = [words[k] for k in around if 0 <= k < len(words)]
            if traits.concatenates:
                padded = [words[k] if 0 <= k < len(words) else settings.null_word for k in around]
                self.predict(tags + [("words", word) for word in padded], words[at], cursor, np.concatenate)
            elif traits.pools:
                inputs = tags + [row for word in context for row in self.rows_of(word)]
                count = max(len(inputs), 1)
                self.predict(inputs, words[at], cursor, None, *((1 / count, 1) if settings.mean else (1, 1 / count)))
            elif traits.subwords:
                inputs = self.rows_of(words[at])
                for word in context:
                    self.predict(inputs, word, cursor, None, 1 / max(len(inputs) - 1, 1))
            else:
                first = cursor[0]
                for row in [("words", word) for word in context] + tags:
                    self.alpha = alpha
                    if settings.share_negatives and not several and row[0] == "words":
                        cursor[0] = first
                    self.predict([row], words[at], cursor)
                    if several:
                        if settings.share_negatives and next(reuses):
                            cursor[0] -= settings.negative
                        yield True
                if several or not context + tags:
                    continue
            yield True

    def rows_of(self, word):
        lists = self.tables.subwords
        ngrams = lists.values[lists.ends[word] : lists.ends[word + 1]] if self.settings.traits.subwords else []
        return [("words", word), *(("ngrams", ngram) for ngram in ngrams)]

    def losses(self, target, cursor):
        """For each loss, its output rows and their labels."""
        if self.settings.hs:
            paths = self.tables.paths
            yield [("nodes", turn >> 1, turn & 1) for turn in paths.values[paths.ends[target] : paths.ends[target + 1]]]
        if self.settings.negative:
            cursor[0] = max(cursor[0], self.first_draw) + self.settings.negative
            self.drawn = max(self.drawn, cursor[0])
            drawn = self.negatives[cursor[0] - self.settings.negative : cursor[0]]
            yield [("outputs", target, 1), *(("outputs", word, 0) for word in drawn if word != target)]

    def predict(self, inputs, target, cursor, join=None, forward=1, backward=1):
        losses, weights = list(self.losses(target, cursor)), self.weights
        together = self.settings.traits.reads_tags and not self.settings.traits.pairs and len(inputs)
        if together and self.settings.traits.reads_words:
            losses = [sum(losses, [])]
        for outputs in losses:
            rows = [weights[table][row] for table, row in inputs]
            hidden = join(rows) if join else sum(rows, np.zeros(self.settings.size)) * forward
            error = np.zeros_like(hidden)
            for table, row, label in outputs:
                score = hidden @ weights[table][row]
                self.loss += np.logaddexp(0, -score if label else score)
                gain = self.alpha * self.miss(score, int(label), table == "outputs")
                error += gain * weights[table][row]
                weights[table][row] += gain * hidden
            errors = error.reshape(len(inputs), -1) if join else [error * backward] * len(inputs)
            for (table, row), part in zip(inputs, errors, strict=True):
                locks = getattr(self.tables.locks, table)
                weights[table][row] += locks[row % len(locks)] * part
        self.predictions += 1
