// Clang 14 prints these with constant expressions and markers that LLVM 22's parser refuses.
extern "C" void optional() __attribute__((weak));
extern "C" int printf(const char *, ...);
char buffer[16];
struct Base {
  virtual int kind() { return 1; }
};
Base *make() { return new Base; }
int present() { return optional ? 1 : 2; }
long widened() { return (long)(optional != nullptr); }
long masked() { return ((long)buffer & 0) + ((long)buffer * 3 >> 70 % 64 != 0); }
char *aligned() { return buffer + ((unsigned long)buffer | 7) % 1; }
int main() { return printf("%d %d %ld %ld %d\n", make()->kind(), present(), widened(), masked(), aligned() == buffer) < 0; }
