/* The loads and stores of a vector's rightmost bytes, which qemu 7.2 lacks. */
#include <stdio.h>

typedef unsigned char bytes __attribute__((vector_size(16)));

int main(int count, char **arguments) {
  const char *text = "0123456789abcdefgh";
  for (long last = 2; last < 30; last += 13) {
    char stored[] = ".................";
    bytes loaded, whole;
    __asm__("vlrlr %0, %1, 0(%2)" : "=v"(loaded) : "d"(last), "a"(text) : "memory");
    __asm__("vl %0, 0(%1)" : "=v"(whole) : "a"(text) : "memory");
    __asm__ volatile("vstrlr %0, %1, 0(%2)" : : "v"(whole), "d"(last), "a"(stored) : "memory");
    for (int i = 0; i < 16; i++) putchar(loaded[i] ? loaded[i] : '-');
    printf(" %s\n", stored);
  }
  char stored[] = "....";
  __asm__ volatile("vlrl %%v0, 1(%0), 3\nvstrl %%v0, 1(%1), 1" : : "a"(text), "a"(stored) : "v0", "memory");
  puts(stored);
}
