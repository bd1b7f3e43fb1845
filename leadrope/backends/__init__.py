"""What runs a model: llama.cpp here, a server, or a function."""
