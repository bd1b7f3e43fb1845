"""The backend seam, the llama.cpp backend behind it, and the agent loop in front of it."""
