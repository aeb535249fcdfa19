void use(char *, int);
static void report(int c) { char buffer[4096]; use(buffer, c); }
static inline void small(int c) { char b[100]; use(b, c); }
static void mid(int c) { small(c); }
int total(int *p, int n) {
  int s = 0;
  for (int i = 0; i < n; i++) s += p[i];
  for (int i = 0; i < 3; i++) p[i] = s;
  if (s < 0) report(s);
  mid(n);
  return s;
}
