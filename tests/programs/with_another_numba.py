from helpers import lee, make
from numba.core.compiler import CompileResult

del CompileResult._reduce
make("cbow", lee(9))
