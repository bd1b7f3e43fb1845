"""The disk, the network, time limits and optional packages."""
