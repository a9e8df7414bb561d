#!/usr/bin/env bash
# The seven rows of the VCTree paper, at equal steps on one frozen detector: scripts/compare_parsers.sh DATA OUT
set -euo pipefail
data=$1 out=$2 runs=()
mkdir -p "$out"

row() {
    printf '%s\n' 'detector = { run = "pretrained:parser" }' "${@:3}" >"$out/$1.toml"
    relc train --model "$2" --data "$data" --preset cpu --config "$out/$1.toml" --steps 300 --out "$out/$1"
    runs+=(--run "$out/$1")
}

row freq freq
row motifs motifs
row chain vctree 'structure = "chain"'
row overlap vctree 'structure = "overlap"'
row multi-branch vctree 'structure = "multi-branch"'
row vctree-sl vctree
row vctree-hl vctree 'learning = "hybrid"' 'hybrid = { first_steps = 150, reinforced_steps = 25, supervised_steps = 50 }'
relc eval "${runs[@]}" --data "$data" --task parsing --n 200 --out "$out/report"
