"""ELF's `e_machine` numbers, for the code that reads such files and the code that writes them."""

ELF_MACHINES = {"powerpc64le": 21, "s390x": 22, "x86_64": 62, "aarch64": 183, "riscv64": 243}
