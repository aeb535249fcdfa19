"""A Check of code from GCC, which gives assembly with ThreadSanitizer's calls, and a dump of its GIMPLE."""
