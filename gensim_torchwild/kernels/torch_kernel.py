"""Negative sampling in torch operations, with the built-in loss or the user's.

A step gathers its batch's rows, finds their gradients, and adds those back in place. Autograd, if it runs,
sees only the gathered rows, so nothing is ever as large as a table.
"""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .checks import check_arrays, check_job
from .descent import SATURATED
from .examples import MOST_REPEATS, Bags, ExampleMaker, Examples, compile_examples
from .interface import Array, Inference, Job, Settings, Tally, empty_job

DEFAULT_BATCH = 256


def _objective_gradients(objective: Any, hidden: Tensor, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The user's loss, and its gradients for `hidden` (B, D) and the output `rows` (B, 1 + K, D)."""
    with torch.enable_grad():
        leaves = [part.detach().requires_grad_() for part in (hidden, rows[:, 0], rows[:, 1:])]
        loss = objective(*leaves)
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            found = (
                f"shape {tuple(loss.shape)}, requires_grad={loss.requires_grad}"
                if isinstance(loss, Tensor)
                else type(loss).__name__
            )
            raise TypeError(
                f"the objective must return a differentiable scalar tensor, but returned {found}; "
                "end it with .sum(), and do not call .item() or .detach() on the loss"
            )
        given = torch.autograd.grad(loss, leaves, allow_unused=True)
    if all(gradient is None for gradient in given):
        raise TypeError("the objective must return a differentiable scalar that depends on its arguments")
    of_hidden, of_positive, of_negatives = (
        torch.zeros_like(leaf) if gradient is None else gradient for gradient, leaf in zip(given, leaves, strict=True)
    )
    return loss.detach(), of_hidden, torch.cat([of_positive.unsqueeze(1), of_negatives], 1)


def _hold_to_one_thread(dedicated: bool) -> None:
    """These operations are too small to share out, and a pool for each worker would fight the others."""
    if dedicated:
        torch.set_num_threads(1)
        if torch.get_num_interop_threads() != 1:
            with contextlib.suppress(RuntimeError):  # too late, if the objective's module has used the pool
                torch.set_num_interop_threads(1)
        return
    # torch's own setting would change the caller's too. These two belong to this thread alone.
    torch.get_num_threads()  # makes torch set this thread up now, and not later over our setting
    for name in ("omp_set_num_threads", "MKL_Set_Num_Threads_Local"):
        with contextlib.suppress(AttributeError, OSError):
            getattr(ctypes.CDLL(torch._C.__file__), name)(1)


def _tensor(array: Array) -> Tensor:
    with warnings.catch_warnings():  # inference may be given read-only weights, and only reads them
        warnings.simplefilter("ignore")
        return torch.from_numpy(array)


class TorchKernel:
    def __init__(self, settings: Settings, arrays: Mapping[str, Array], stop: Array) -> None:
        check_arrays(settings, arrays)
        self._settings, self._arrays, self._stop = settings, dict(arrays), stop
        self._batch = int(settings.batch_size or DEFAULT_BATCH)
        self._maker = ExampleMaker(settings, arrays, self._batch)
        self._tables = {name: _tensor(arrays[name]) for name in ("words", "docs", "outputs")}
        self._labels = torch.from_numpy(np.eye(1, settings.negative + 1, dtype=np.float32))

    @staticmethod
    def prepare(settings: Settings) -> None:
        if settings.hs or settings.mode == "concat":
            what = "hierarchical softmax; pass hs=0 and negative=5" if settings.hs else "dm_concat; pass dm_concat=0"
            raise ValueError(f"the torch kernel does not train {what}, or use kernel='compiled'")
        compile_examples()
        check_job(empty_job(), 0, 0)
        if settings.objective is not None:
            trial = np.random.default_rng(0).normal(0, 0.1, (3, settings.negative + 2, settings.size))
            rows = torch.from_numpy(trial.astype(np.float32))
            _objective_gradients(settings.objective, rows[:, 0].clone(), rows[:, 1:].clone())

    def begin(self) -> None:
        _hold_to_one_thread(self._settings.dedicated)

    def end(self) -> None:
        """Nothing is held back."""

    def train(self, job: Job) -> Tally:
        check_job(job, len(self._arrays["keep"]), len(self._arrays["docs"]))
        examples = self._maker.make(job)
        loss = self._descend(examples, job.alpha, self._tables, frozen=False)
        return Tally(examples.effective_words, len(examples.outputs), loss, diverged=not math.isfinite(loss))

    def infer(self, job: Job, schedule: Inference, out: Array) -> None:
        check_job(job, len(self._arrays["keep"]), len(out))
        one = np.ones(1, np.int64)
        maker = ExampleMaker(self._settings, {**self._arrays, "doc_locks": np.ones(1, np.float32)}, MOST_REPEATS)
        for index, words in enumerate(np.split(job.words, job.word_ends[:-1])):
            seed = int.from_bytes(hashlib.blake2b(words.tobytes(), digest_size=7).digest(), "little")
            out[index] = (np.random.default_rng(seed).random(out.shape[1]) - 0.5) / out.shape[1]
            tables = {**self._tables, "docs": torch.from_numpy(out[index : index + 1])}
            for epoch, alpha in enumerate(np.linspace(*schedule).tolist()):
                examples = maker.make(Job(words, one * len(words), one * 0, one, 0, 0, alpha, seed + epoch))
                self._descend(examples, alpha, tables, frozen=True)

    def _descend(self, examples: Examples, alpha: float, tables: Mapping[str, Tensor], frozen: bool) -> float:
        """Train batch by batch, and give the summed loss."""
        # In inference every prediction moves the same row, so a larger batch would only be damped.
        batch = MOST_REPEATS if frozen else self._batch
        count, width = examples.outputs.shape
        outputs, size = tables["outputs"], self._settings.size
        chosen = torch.from_numpy(examples.outputs.reshape(-1))
        counted = np.column_stack([np.ones(count, bool), examples.outputs[:, 1:] != examples.outputs[:, :1]])
        used, shares = torch.from_numpy(counted.astype(np.float32)), torch.from_numpy(examples.output_shares)
        inputs = [
            _Input(tables[name], bags, alpha, batch, name == "docs" or not frozen)
            for name, bags in examples.inputs.items()
        ]
        total = 0.0
        for number, start in enumerate(range(0, count, batch)):
            if self._stop[0]:
                break
            stop = min(start + batch, count)
            hidden = inputs[0].gather(number, start, stop) if inputs else outputs.new_zeros(stop - start, size)
            for other in inputs[1:]:
                hidden += other.gather(number, start, stop)
            ids = chosen[start * width : stop * width]
            rows = outputs.index_select(0, ids).view(-1, width, size)
            if self._settings.objective is None:
                loss, of_hidden, of_rows = self._gradients(hidden, rows, used[start:stop], shares[start:stop])
            else:
                loss, of_hidden, of_rows = _objective_gradients(self._settings.objective, hidden, rows)
                of_rows *= shares[start:stop].unsqueeze(2)
            if not frozen:
                outputs.index_add_(0, ids, of_rows.view(-1, size), alpha=-alpha)
            for each in inputs:
                each.scatter(number, of_hidden)
            total += float(loss)
            if stop == count:  # NaN once scores overflow, as the compiled kernel reports
                total += 0 * float((rows * hidden.unsqueeze(1)).sum())
        return total

    def _gradients(self, hidden: Tensor, rows: Tensor, used: Tensor, shares: Tensor) -> tuple[Any, Tensor, Tensor]:
        """The same as `_objective_gradients`, by hand, for the logistic loss."""
        across = hidden.unsqueeze(1)
        scores = (rows * across).sum(2)
        slopes = (scores.sigmoid() - self._labels).mul_(used).mul_(scores.abs() < SATURATED)
        loss: Any = 0.0
        if self._settings.compute_loss:
            loss = (functional.softplus(scores * (1 - 2 * self._labels)) * used).sum()
        return loss, torch.bmm(slopes.unsqueeze(1), rows).squeeze(1), (slopes * shares).unsqueeze(2) * across


class _Input:
    """One input table's part in the batches of a job."""

    def __init__(self, table: Tensor, bags: Bags, alpha: float, batch: int, learns: bool) -> None:
        self._table, self._learns = table, learns
        self._one_each = bool((np.diff(bags.bounds) == 1).all() and (bags.forward == 1).all())
        edges = np.r_[bags.bounds[:-1:batch], bags.bounds[-1]]
        self._edges: list[int] = edges.tolist()
        self._rows, self._forward = torch.from_numpy(bags.rows), torch.from_numpy(bags.forward)
        self._offsets = torch.from_numpy(bags.bounds[:-1] - edges[np.arange(len(bags.bounds) - 1) // batch])
        self._owners = torch.from_numpy(bags.owners % batch)
        self._steps = torch.from_numpy(bags.backward * np.float32(-alpha)).unsqueeze(1)

    def gather(self, batch: int, start: int, stop: int) -> Tensor:
        part = slice(self._edges[batch], self._edges[batch + 1])
        if self._one_each:
            return self._table.index_select(0, self._rows[part])
        return functional.embedding_bag(
            self._rows[part], self._table, self._offsets[start:stop], mode="sum", per_sample_weights=self._forward[part]
        )

    def scatter(self, batch: int, gradient: Tensor) -> None:
        if self._learns:
            part = slice(self._edges[batch], self._edges[batch + 1])
            each = gradient if self._one_each else gradient.index_select(0, self._owners[part])
            self._table.index_add_(0, self._rows[part], each * self._steps[part])


KERNEL = TorchKernel
