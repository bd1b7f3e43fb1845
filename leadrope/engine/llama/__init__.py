"""The local backend: llama.cpp, through llama-cpp-python's low-level API."""
