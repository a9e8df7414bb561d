#!/usr/bin/env bash
# The seven rows of the VCTree paper: scripts/compare_parsers.sh DATA OUT, with the options of compare_parsers.py
exec python "$(dirname "$0")/compare_parsers.py" "$@"
