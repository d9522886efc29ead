"""Nothing out of range reaches compiled code."""

import numpy as np
import pytest
from helpers import ROOT, program, run
from kernel_helpers import WORDS, job_of, tables_for, with_weights

from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Peers, Settings
from gensim_torchwild.kernels.negatives import guide_table
from gensim_torchwild.kernels.tables import GuideTable, Lists, Locks


@pytest.mark.timeout(900)
def test_strands_and_subwords_with_bounds_checked():
    chosen = "(at_a_large_alpha and 7-2-1 or private_rows or are_long) and (dbow_words or subword_cbow)"
    command = ["-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests/kernels/test_exact.py", "-k", chosen]
    assert "12 passed" in run(*command, NUMBA_BOUNDSCHECK="1", timeout=800).stdout


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_kernels_and_random_models_with_bounds_checked():
    tests = [
        "kernels/test_compiled.py",
        "kernels/test_hot_rows.py",
        "corpus/test_jobs.py",
        "corpus/text/test_lexicon.py",
    ]
    command = ["-m", "pytest", "-q", "-p", "no:cacheprovider", *(ROOT / "tests" / name for name in tests)]
    assert " passed" in run(*command, NUMBA_BOUNDSCHECK="1", timeout=800).stdout
    assert "span out of bounds" in program("unchecked_job", status=1, NUMBA_BOUNDSCHECK="1").stderr


@pytest.mark.parametrize(
    "job",
    [
        job_of([WORDS]),
        job_of([-2]),
        job_of([1], [3]),
        job_of([1], [-1]),
        job_of([1, 2], lead=2, trail=1),
        job_of([1, 2], lead=-1),
        job_of([1, 2])._replace(word_ends=np.array([3])),
        job_of([1, 2])._replace(word_ends=np.array([3, 2]), tag_ends=np.array([0, 0])),
        job_of([1, 2])._replace(tag_ends=np.array([0, 0])),
        job_of([1, 2])._replace(alphas=np.zeros(0)),
    ],
)
def test_a_bad_job_is_refused(job):
    settings = Settings("dm", 4, 2, 5, False)
    with pytest.raises(ValueError, match="refusing"):
        CompiledKernel(settings, tables_for(settings), Peers()).train(job)


@pytest.mark.parametrize(
    "damage",
    [
        lambda t: with_weights(t, words=t.weights.words[:-1]),
        lambda t: with_weights(t, outputs=t.weights.outputs[:-1]),
        lambda t: with_weights(t, outputs=np.asfortranarray(t.weights.outputs)),
        lambda t: with_weights(t, docs=t.weights.docs[:, :-1].copy()),
        lambda t: with_weights(t, docs=t.weights.docs.astype(np.float16)),
        lambda t: t._replace(locks=Locks(words=np.zeros(0, np.float32))),
        lambda t: t._replace(guide=guide_table(np.ones(WORDS + 1))),
        lambda t: t._replace(guide=GuideTable(t.guide.runs + 1)),
        lambda t: t._replace(cumulative=np.arange(WORDS + 1, dtype=np.uint32)),
        lambda t: t._replace(cumulative=t.cumulative[:0]),
        lambda t: t._replace(paths=Lists(np.array([0, 2]), np.zeros(1, np.uint32))),
    ],
)
def test_a_bad_array_is_refused(damage):
    settings = Settings("dm", 4, 2, 5, False)
    with pytest.raises(ValueError, match="refusing"):
        CompiledKernel(settings, damage(tables_for(settings)), Peers())
