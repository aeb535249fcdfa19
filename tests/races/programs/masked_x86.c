// Thread 0 makes each access with its second lane alone. Thread 1 writes that element, or all the others.
#include <immintrin.h>
#include <omp.h>
#include <stdio.h>

// Their sizes differ, or races at one index would be one finding.
double stored[8], loaded[9], gathered[10], wide_stored[8], spared[8];
int wide_scattered[17], wide_gathered[18];
char bytes[16], narrowed[16], spared_bytes[16];
volatile double sink;

__attribute__((target("avx2"))) static void with_avx2(int thread) {
  __m256i second = _mm256_setr_epi64x(1, -1, 0, 0);
  __m128i places = _mm_setr_epi32(5, 1, 0, 7), second_byte = _mm_setr_epi8(1, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  __m256d ones = _mm256_set1_pd(1);
  if (thread) {
    stored[1] = 1; // race: store
    loaded[1] = 1; // race: load
    gathered[1] = 1; // race: gather
    bytes[1] = 1; // race: bytes
    return;
  }
  _mm256_maskstore_pd(stored, second, ones); // race: store
  sink = _mm256_maskload_pd(loaded, second)[1]; // race: load
  sink = _mm256_mask_i32gather_pd(ones, gathered, places, (__m256d)second, 8)[1]; // race: gather
  _mm_maskmoveu_si128(places, second_byte, bytes); // race: bytes
  _mm256_maskstore_pd(spared, second, ones);
  sink = _mm256_mask_i32gather_pd(ones, spared, places, (__m256d)second, 8)[1];
  _mm_maskmoveu_si128(places, second_byte, spared_bytes);
}

__attribute__((target("avx512f"))) static void with_avx512(int thread) {
  __m512i places = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
  __m256i values = _mm256_set1_epi32(1);
  if (thread) {
    wide_stored[1] = 1; // race: wide_store
    wide_scattered[2] = 1; // race: wide_scatter
    wide_gathered[2] = 1; // race: wide_gather
    narrowed[1] = 1; // race: wide_narrowing
    return;
  }
  _mm512_mask_storeu_pd(wide_stored, 2, _mm512_set1_pd(1)); // race: wide_store
  _mm512_mask_i64scatter_epi32(wide_scattered, 2, places, values, 4); // race: wide_scatter
  sink = _mm512_mask_i64gather_epi32(values, 2, places, wide_gathered, 4)[0]; // race: wide_gather
  _mm512_mask_cvtepi64_storeu_epi8(narrowed, 2, places); // race: wide_narrowing
  _mm512_mask_i64scatter_pd(spared, 2, places, _mm512_set1_pd(1), 4);
  _mm512_mask_cvtepi64_storeu_epi8(spared_bytes, 2, places);
}

int main(int count, char **arguments) {
#pragma omp parallel num_threads(2)
  {
    int thread = omp_get_thread_num();
    for (int i = 0; thread && i < 8; i++)
      if (i != 1) spared[i] = spared_bytes[i] = 1;
    with_avx2(thread);
    if (count > 1) with_avx512(thread);
  }
  puts("done");
}
