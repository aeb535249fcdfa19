import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The runtime under test reads these, so the caller's own must not reach it.
for name in [name for name in os.environ if name.startswith(("OMP_", "KMP_", "GOMP_"))]:
    del os.environ[name]
