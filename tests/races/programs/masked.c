// Two threads make each access twice: with masks that share a lane, and then with masks that share none.
#include <omp.h>
#include <stdio.h>

typedef int Numbers __attribute__((ext_vector_type(4)));
typedef _Bool Mask __attribute__((ext_vector_type(4)));

int stored[4], loaded[4], gathered[8], scattered[8], packed[4], expanded[4], apart[4][8];
Numbers sums[2];

int main(void) {
  Numbers values = {1, 2, 3, 4}, places = {6, 0, 2, 4};
#pragma omp parallel num_threads(2)
  {
    int thread = omp_get_thread_num();
    Mask meeting = {!thread, 1, thread, 0}, parted = {!thread, thread, !thread, 0};
    __builtin_masked_store(meeting, values, stored);                         // race: store
    __builtin_masked_scatter(meeting, places, values, scattered);            // race: scatter
    __builtin_masked_compress_store(parted, values, packed);                 // race: compress
    if (thread) loaded[2] = 1;                                               // race: load
    else sums[0] += __builtin_masked_load(parted, loaded, values);           // race: load
    if (thread) gathered[6] = 1;                                             // race: gather
    else sums[0] += __builtin_masked_gather(parted, places, gathered, values); // race: gather
    if (thread) expanded[1] = 1;                                             // race: expand
    else sums[0] += __builtin_masked_expand_load(parted, expanded, values);  // race: expand

    __builtin_masked_store(parted, values, apart[0]);
    sums[thread] += __builtin_masked_load(parted, apart[0], values);
    __builtin_masked_scatter(parted, places, values, apart[1]);
    sums[thread] += __builtin_masked_gather(parted, places, apart[1], values);
    __builtin_masked_compress_store(parted, values, apart[2] + 2 * thread);
    if (thread) apart[0][3] = apart[1][4] = 9;
    else apart[2][3] = 9;
  }
  printf("%d %d %d\ndone\n", apart[0][1], apart[1][6], apart[2][1]);
}
