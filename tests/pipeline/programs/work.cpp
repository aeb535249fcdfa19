// Exceptions, a switch and a template, with no header to parse.
void may_throw(int);
template <class T> T twice(T x) { return x + x; }
__attribute__((noinline)) static int peek(const int *p) { return *p * 3; }

int work(int *values, int count, int k) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += twice(values[i]);
  try {
    may_throw(sum);
  } catch (int error) {
    sum = error;
  }
  switch (k) {
    case 1: sum += 4; break;
    case 7: may_throw(7); break;
    case 9: return 2;
  }
  return sum + peek(&k);
}
