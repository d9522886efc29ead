"""Run the entries that the arguments number. Their helpers are closures of one function."""

import sys

import llvmlite.ir

from gensim_torchwild.native.jit import Entry, subroutine

llvmlite.ir.values.FunctionAttributes.__init__.__defaults__ = (("noinline",),)  # as a large helper would be


def entry(factor):
    @subroutine
    def total(last):
        found = 0
        for number in range(last + 1):
            found += factor * number
        return found

    def run(last):
        return total(last)

    run.__name__ = run.__qualname__ = f"times_{factor}"
    return Entry(run)


entries = entry(1), entry(2)
print(*(entries[int(number)](100) for number in sys.argv[1:]))
