"""The local backend: llama.cpp, through llama-cpp-python's low-level API."""

import os

# llama.cpp's threads meet after each operation, and by default spin for milliseconds while they wait. Beside a busy
# process, that keeps the core from the very thread that they wait for. OpenMP reads this when it is loaded.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
