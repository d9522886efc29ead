from kernel_helpers import job_of, tables_for

from gensim_torchwild.kernels.compiled import kernel as compiled_kernel
from gensim_torchwild.kernels.compiled.kernel import CompiledKernel
from gensim_torchwild.kernels.interface import Peers, Settings

compiled_kernel.check_job = lambda *args: None
settings = Settings("dm", 4, 2, 5, False)
CompiledKernel(settings, tables_for(settings), Peers()).train(job_of([1], [3]))
