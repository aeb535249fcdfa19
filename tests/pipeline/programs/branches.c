void *volatile escaped;
__attribute__((noinline)) static void note(int x) { escaped = &x; }
static int classify(int x) {
  switch (x % 5) {
  case 0: note(x); return 0;
  case 1: case 3: return x * 3;
  default: return x;
  }
}
int main(void) {
  int sum = 0;
  for (int i = 0; i < 20; i++)
    sum += classify(i);
  if (sum < 0)
    note(sum);
  return 0;
}
