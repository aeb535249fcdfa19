CFLAGS = -O2 -fopenmp -fPIC
all: loader lib1.so lib2.so
loader: loader.c
	$(CC) $< -o $@ -Wl,-rpath,'$$ORIGIN'
libbase.so: base.c
	$(CC) $(CFLAGS) -shared $< -o $@
lib%.so: plugin.c libbase.so
	$(CC) $(CFLAGS) -shared -DNUMBER=$* $< -o $@ -L. -lbase -Wl,-rpath,'$$ORIGIN',-z,nodelete
