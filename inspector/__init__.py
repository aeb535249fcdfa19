"""IR Inspector: instrument a program, run it on a simulated OpenMP runtime, and watch."""
