"""A lossless model of LLVM IR text."""
