// Exceptions cross frames and share a landing pad. Each `Runs N` is the true count of its line.
volatile int sink;
void check(int i) {
  if (i % 4 == 0)
    throw i; // Runs 6
}
void pass_through(int i) {
  check(i); // Runs 12
  sink = i; // Runs 9
}
int main() {
  for (int i = 0; i < 12; i++) {
    try {
      pass_through(i); // Runs 12
      check(i + 1);    // Runs 9
      sink = 0;        // Runs 6
    } catch (int) {
      sink = 1; // Runs 6
    }
  }
}
