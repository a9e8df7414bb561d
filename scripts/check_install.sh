#!/usr/bin/env bash
# Installs a wheel and then the last commit, each into a new environment outside the checkout, and runs the main job.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

for source in wheel git; do
    mkdir "$scratch/$source"
    cd "$scratch/$source"
    "${PYTHON:-python3.11}" -m venv env
    target="git+file://$checkout"
    if [ "$source" = wheel ]; then
        env/bin/pip wheel --quiet --no-deps "$checkout"
        target=$(echo relc-*.whl)
    fi
    env/bin/pip install --quiet --no-compile --constraint "$checkout/constraints.txt" "$target"

    env/bin/relc --version
    env/bin/relc generate "a red cube left of a blue sphere" --n 1 --out shipped
    env/bin/relc parse shipped/00000.png | grep "red .*cube"
    env/bin/relc datagen clevr --n 20 --size 32
    env/bin/relc train --steps 2
    env/bin/relc eval --zero-shot --n 2
    echo "The installation from $source works."
    rm -rf env
done
