"""Files that ship with the program: guest code, headers, examples and icons."""
