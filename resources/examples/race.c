/* Counts letters. Threads that meet the same letter update one counter. */
#include <stdio.h>

static const char text[] = "the quick brown fox jumps over the lazy dog and runs back to the den";
static int letters[26];

static void count(char letter) {
  if (letter >= 'a' && letter <= 'z')
    letters[letter - 'a']++; /* Cure: #pragma omp atomic */
}

int main(void) {
#pragma omp parallel for num_threads(4)
  for (unsigned i = 0; i < sizeof text - 1; i++)
    count(text[i]);

  printf("the letter e appears %d times\n", letters['e' - 'a']);
  return 0;
}
