"""The ThreadSanitizer pass, which inserts what LLVM 22's inserts."""
