"""Negative sampling (Mikolov et al. 2013) in minibatches of torch operations, with the built-in loss or the user's.

A step gathers its batch's rows, finds their gradients, and adds those back in place. Autograd, if it runs,
sees only the gathered rows, so nothing is ever as large as a table.
"""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...system.arrays import Array
from ..compiled.sigmoid import WORD2VEC_SIGMOID
from ..interface import Inference, Job, Outline, Peers, Settings, Tally, check_job, check_tables
from ..tables import Locks, Tables
from .batches import LARGEST_DEFAULT_BATCH, MOST_REPEATS, Bags, ExampleMaker, Examples

#: What importing torch and running it costs a worker.
_TORCH_BYTES = 200 << 20
SATURATED = float(WORD2VEC_SIGMOID.limit)


def _objective_gradients(objective: Any, *leaves: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Return the user's loss, and its gradients for the hidden vectors, the positives and the negatives.

    Autograd must be switched on.
    """
    loss = objective(*[leaf.requires_grad_() for leaf in leaves])
    if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
        found = type(loss).__name__
        if isinstance(loss, Tensor):
            found = f"shape {tuple(loss.shape)}, requires_grad={loss.requires_grad}"
        raise TypeError(
            f"the objective must return a differentiable scalar tensor, but returned {found}; "
            "end it with .sum(), and do not call .item() or .detach() on the loss"
        )
    given = torch.autograd.grad(loss, leaves, allow_unused=True)
    if all(gradient is None for gradient in given):
        raise TypeError("the objective must return a differentiable scalar that depends on its arguments")
    return loss.detach(), [torch.zeros_like(leaf) if g is None else g for g, leaf in zip(given, leaves, strict=True)]


def _hold_process_to_one_thread() -> None:
    torch.set_num_threads(1)
    if torch.get_num_interop_threads() != 1:
        with contextlib.suppress(RuntimeError):  # too late, if the objective's module has used the pool
            torch.set_num_interop_threads(1)


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Run a block on one thread. Its operations are too small to divide, and the workers' pools would fight."""
    before = _set_own_threads(1, 1)
    try:
        yield
    finally:
        _set_own_threads(*before)


def _set_own_threads(openmp: int, mkl: int) -> tuple[int, int]:
    """Set the thread counts of this thread alone, and return what they were.

    torch's own setting is for the whole process, and threadpoolctl cannot see the MKL that is linked into torch.
    """
    openmp_before = torch.get_num_threads()  # also makes torch set this thread up now, and not later over our setting
    mkl_before = 0
    with contextlib.suppress(AttributeError, OSError):
        library = ctypes.CDLL(torch._C.__file__)
        library.omp_set_num_threads(openmp)
        mkl_before = library.MKL_Set_Num_Threads_Local(mkl)
    return openmp_before, mkl_before


def _tensor(array: Array) -> Tensor:
    with warnings.catch_warnings():  # inference may be given read-only weights, and only reads them
        warnings.simplefilter("ignore")
        return torch.from_numpy(array)


class TorchKernel:
    def __init__(self, settings: Settings, tables: Tables, peers: Peers) -> None:
        check_tables(settings, tables)
        self._settings = settings
        self._arrays = tables
        self._stop = peers.stop
        self._maker = ExampleMaker(settings, tables, int(settings.batch_size) if settings.batch_size else None)
        self._tables = {name: _tensor(table) for name, table in tables.weights._asdict().items()}
        if peers.own_process:
            _hold_process_to_one_thread()

    @staticmethod
    def prepare(settings: Settings) -> None:
        if settings.traits.subwords:
            raise ValueError("the torch kernel does not train FastText's subwords; use kernel='compiled'")
        if settings.hs or settings.traits.concatenates:
            what = "hierarchical softmax; pass hs=0 and negative=5" if settings.hs else "dm_concat; pass dm_concat=0"
            raise ValueError(f"the torch kernel does not train {what}, or use kernel='compiled'")
        if settings.objective is not None:
            trial = np.random.default_rng(0).normal(0, 0.1, (3, settings.negative + 2, settings.size))
            rows = torch.from_numpy(trial.astype(np.float32))
            with torch.enable_grad():
                _objective_gradients(settings.objective, rows[:, 0].clone(), rows[:, 1].clone(), rows[:, 2:].clone())

    @staticmethod
    def outline(settings: Settings) -> Outline:
        size = settings.batch_size or f"up to {LARGEST_DEFAULT_BATCH}"
        return Outline(f"batches of {size} predictions", 0, _TORCH_BYTES)

    def end(self) -> None:
        """Nothing is held back."""

    def train(self, job: Job) -> Tally:
        check_job(job, len(self._arrays.keep), len(self._arrays.weights.docs))
        examples = self._maker.make(job)
        with _one_thread():  # the predictions are shuffled, so all get the alpha of the middle text
            loss = self._descend(examples, float(job.alphas[len(job.alphas) // 2]), self._tables, frozen=False)
        sizes, count = self._last_scores
        tally = Tally(examples.effective_words, len(examples.outputs), loss=loss)
        return tally._replace(score_sizes=sizes if math.isfinite(loss) else math.nan, scores=count)

    @_one_thread()
    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        check_job(job, len(self._arrays.keep), len(out))
        one = np.ones(1, np.int64)
        # Every prediction moves the same row, so a larger batch would only be damped.
        maker = ExampleMaker(self._settings, self._arrays._replace(locks=Locks()), MOST_REPEATS)
        for index, words in enumerate(np.split(job.words, job.word_ends[:-1])):
            seed = int.from_bytes(hashlib.blake2b(words.tobytes(), digest_size=7).digest(), "little")
            out[index] = (np.random.default_rng(seed).random(out.shape[1]) - 0.5) / out.shape[1]
            tables = {**self._tables, "docs": torch.from_numpy(out[index : index + 1])}
            for epoch, alpha in enumerate(np.linspace(*schedule).tolist()):
                text = Job(words, one * len(words), tags=0 * one, tag_ends=one, alphas=alpha * one, seed=seed + epoch)
                examples = maker.make(text)
                self._descend(examples, alpha, tables, frozen=True)

    def _descend(self, examples: Examples, alpha: float, tables: Mapping[str, Tensor], frozen: bool) -> float:
        """Train batch by batch, and return the summed loss, which is NaN once scores overflow."""
        batch = examples.batch
        size = self._settings.size
        count = len(examples.outputs)
        total = 0.0
        self._last_scores = (0.0, 0)
        if not count:
            return total
        own = self._settings.objective is not None
        # Everything that does not depend on the weights is cut into batches here, once for the job.
        with torch.enable_grad() if own else torch.inference_mode():
            inputs = [_Input(tables[name], bags, alpha, batch) for name, bags in examples.inputs.items()]
            learners = [
                each for name, each in zip(examples.inputs, inputs, strict=True) if name == "docs" or not frozen
            ]
            loss = (_OwnLoss if own else _LogisticLoss)(self._settings, tables["outputs"], examples, alpha, batch)
            for number, start in enumerate(range(0, count, batch)):
                if self._stop[0]:
                    return total
                if inputs:
                    hidden = inputs[0].gather(number)
                else:
                    hidden = tables["outputs"].new_zeros(min(batch, count - start), size)
                for other in inputs[1:]:
                    hidden += other.gather(number)
                value, gradient = loss.step(number, hidden, learn=not frozen)
                for each in learners:
                    each.scatter(number, gradient)
                total += value
            last = tables["outputs"][torch.from_numpy(examples.outputs[start:])]
            scores = torch.bmm(last, hidden.detach().unsqueeze(2))
            self._last_scores = float(scores.abs().sum()), scores.numel()
            return total if (hidden.detach() * gradient).sum().isfinite() else math.nan


def _cut(array: Array, sizes: int | list[int]) -> tuple[Tensor, ...]:
    return torch.from_numpy(np.ascontiguousarray(array)).split(sizes)


class _LogisticLoss:
    """The textbook loss, with its gradients written out."""

    def __init__(self, settings: Settings, outputs: Tensor, examples: Examples, alpha: float, batch: int) -> None:
        self._outputs = outputs
        self._compute_loss = settings.compute_loss
        self._shape = -1, settings.negative + 1, settings.size
        self._labels = torch.from_numpy(np.eye(1, settings.negative + 1, dtype=np.float32))
        used = examples.outputs != examples.outputs[:, :1]  # a negative that hit the target is skipped
        used[:, 0] = True
        self._ids = _cut(examples.outputs.ravel(), batch * (settings.negative + 1))
        self._limits = _cut(used[:, None] * np.float32(SATURATED), batch)
        self._steps = _cut(examples.output_factors[:, None] * np.float32(-alpha), batch)

    def step(self, batch: int, hidden: Tensor, learn: bool) -> tuple[float, Tensor]:
        """Train the output rows. Return the loss, and its gradient for `hidden`."""
        ids = self._ids[batch]
        limits = self._limits[batch]
        across = hidden.unsqueeze(1)
        rows = self._outputs.index_select(0, ids).view(self._shape)
        scores = torch.bmm(across, rows.mT)
        slopes = scores.sigmoid().sub_(self._labels).mul_(scores.abs().lt_(limits))
        gradient = torch.bmm(slopes, rows).squeeze(1)
        if learn:  # index_add_ is twice as slow when it is given the factor itself
            torch.mul(slopes.mul_(self._steps[batch]).mT, across, out=rows)
            self._outputs.index_add_(0, ids, rows.flatten(0, 1))
        if not self._compute_loss:
            return 0.0, gradient
        return float((functional.softplus(scores * (1 - 2 * self._labels)) * limits).sum()) / SATURATED, gradient


class _OwnLoss:
    """The user's objective, by autograd on the gathered rows."""

    def __init__(self, settings: Settings, outputs: Tensor, examples: Examples, alpha: float, batch: int) -> None:
        self._outputs = outputs
        self._objective = settings.objective
        self._shape = -1, settings.negative, settings.size
        steps = examples.output_factors[:, :, None] * np.float32(-alpha)
        self._targets = _cut(examples.outputs[:, 0], batch)
        self._negatives = _cut(examples.outputs[:, 1:].ravel(), batch * settings.negative)
        self._target_steps = _cut(steps[:, 0], batch)
        self._negative_steps = _cut(steps[:, 1:], batch)

    def step(self, batch: int, hidden: Tensor, learn: bool) -> tuple[float, Tensor]:
        outputs = self._outputs
        targets = self._targets[batch]
        negatives = self._negatives[batch]
        rows = outputs.index_select(0, targets), outputs.index_select(0, negatives).view(self._shape)
        loss, (gradient, of_targets, of_negatives) = _objective_gradients(self._objective, hidden, *rows)
        if learn:
            outputs.index_add_(0, targets, of_targets * self._target_steps[batch])
            outputs.index_add_(0, negatives, (of_negatives * self._negative_steps[batch]).flatten(0, 1))
        return float(loss), gradient


class _Input:
    """One input table's part in the batches of a job."""

    def __init__(self, table: Tensor, bags: Bags, alpha: float, batch: int) -> None:
        self._table = table
        self._one_each = bool((np.diff(bags.bounds) == 1).all() and (bags.forward == 1).all())
        edges = np.r_[bags.bounds[:-1:batch], bags.bounds[-1]]
        sizes = np.diff(edges).tolist()
        self._rows = _cut(bags.rows, sizes)
        self._steps = _cut(bags.backward[:, None] * np.float32(-alpha), sizes)
        if not self._one_each:
            self._forward = _cut(bags.forward, sizes)
            self._owners = _cut(bags.owners % batch, sizes)
            self._offsets = _cut(bags.bounds[:-1] - edges[np.arange(len(bags.bounds) - 1) // batch], batch)

    def gather(self, batch: int) -> Tensor:
        if self._one_each:
            return self._table.index_select(0, self._rows[batch])
        return functional.embedding_bag(
            self._rows[batch], self._table, self._offsets[batch], mode="sum", per_sample_weights=self._forward[batch]
        )

    def scatter(self, batch: int, gradient: Tensor) -> None:
        each = gradient if self._one_each else gradient.index_select(0, self._owners[batch])
        self._table.index_add_(0, self._rows[batch], each * self._steps[batch])


KERNEL = TorchKernel
