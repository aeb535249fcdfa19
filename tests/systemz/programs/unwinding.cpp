// Landing pads, which no branch reaches, and calls that never return.
struct Resource {
  Resource();
  ~Resource();
};
void risky(int);

int cleans_up(int a) {
  Resource first, second;
  risky(a);
  return a;
}

double catches(double scale, int a) {
  try {
    risky(a);
  } catch (int code) {
    return scale * code;
  }
  return scale;
}

int throws(int a) {
  if (a > 9)
    throw a;
  return a + 1;
}
