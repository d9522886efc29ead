#!/usr/bin/env bash
# arm.sh FOLDER: Debian's 64-bit Arm Python under qemu, without torch, run as FOLDER/python. Needs Debian 12.
set -euo pipefail
folder=$(realpath -m "$1")
command -v qemu-aarch64-static >/dev/null || { apt-get update -qq && apt-get install -qq -y qemu-user-static; }

# A package index of its own, so that the system's stays as it is.
mkdir -p "$folder"/apt/{lists,archives}/partial "$folder/root"
touch "$folder/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::State::status=$folder/apt/status" -o "Dir::Cache=$folder/apt")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends python3.11 libstdc++6 libgomp1
for package in "$folder"/apt/archives/*.deb; do dpkg-deb -x "$package" "$folder/root"; done

python3 -m pip install -q --target "$folder/root/usr/local/lib/python3.11/dist-packages" --only-binary :all: \
    --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 -r "$(dirname "$0")/without_torch.txt"

# -0 makes this script sys.executable, so that the programs that tests start run under qemu too.
cat >"$folder/python" <<END
#!/bin/sh
export PYTHONHOME="$folder/root/usr"
exec qemu-aarch64-static -L "$folder/root" -0 "$folder/python" "$folder/root/usr/bin/python3.11" "\$@"
END
chmod +x "$folder/python"
