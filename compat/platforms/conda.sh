#!/usr/bin/env bash
# conda.sh FOLDER VERSION: conda-forge's Python and libraries, run as FOLDER/python. Needs micromamba.
set -euo pipefail
folder=$1
micromamba create -q -y -p "$folder/root" -c conda-forge "python=$2" gensim numba pytorch-cpu smart_open tqdm \
    cloudpickle joblib loky threadpoolctl pytest pytest-timeout hypothesis psutil pandas
ln -sf root/bin/python "$folder/python"
