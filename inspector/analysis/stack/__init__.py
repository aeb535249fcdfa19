"""How deep each thread's stack went, why, and what size is safe."""
