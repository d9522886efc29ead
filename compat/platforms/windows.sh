#!/usr/bin/env bash
# windows.sh FOLDER: conda-forge's Windows Python under wine, without torch, run as FOLDER/python. Needs micromamba.
set -euo pipefail
folder=$(realpath -m "$1")
command -v wine >/dev/null || { apt-get update -qq && apt-get install -qq -y --no-install-recommends wine wine64; }

micromamba create -q -y -p "$folder/root" --platform win-64 -c conda-forge python=3.11
python3 -m pip install -q --target "$folder/root/Lib/site-packages" --only-binary :all: --python-version 3.11 \
    --platform win_amd64 -r "$(dirname "$0")/without_torch.txt" colorama

# NumPy 2 crashes on wine's own C library, and Python on a standard input that is no file.
settings="WINEPREFIX='$folder/wine' WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=;ucrtbase=n,b'"
eval "$settings winecfg -v win10" </dev/null
cat >"$folder/python" <<END
#!/usr/bin/env bash
set -o pipefail
$settings WINEPATH='Z:$folder/root/Library/bin' wine '$folder/root/python.exe' "\$@" </dev/null 2>&1 | cat
END
chmod +x "$folder/python"
