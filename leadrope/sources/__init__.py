"""Text from the world: files, pages, search and the index over them. Knows no agent."""
