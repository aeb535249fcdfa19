#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  char name[4096];
  double values[64] = {1, 2, 3};
  while (scanf("%4095s", name) == 1) {
    printf("loading\n");
    void *plugin = dlopen(name, RTLD_NOW);
    if (!plugin) return puts(dlerror()), 1;
    double (*total)(double *, int, int, int, int, int, int, double) = dlsym(plugin, "total");
    printf("%d %g\n", *(int *)dlsym(plugin, "number"), total(values, 64, 0, 0, 0, 0, 10, 0.5));
    printf("%d\n", !dlsym(plugin, "absent") && dlerror() && dlsym(plugin, "uses") && !dlclose(plugin));
  }
}
