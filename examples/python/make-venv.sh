#!/bin/sh
# An editable install that needs no network. Like `pip install -e .`, it writes the absolute path of src/ into the
# virtualenv, which is why a virtualenv cannot be shared between the checkout and a worktree.
set -e
python3 -m venv --without-pip .venv
packages=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$PWD/src" > "$packages/stats.pth"
