"""The parts of `scripts/benchmark.py`: corpora, contenders and measuring."""
