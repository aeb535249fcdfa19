"""Records a real program on the real OpenMP runtime."""
