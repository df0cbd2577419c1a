/* Sixteen floats at a time, with AVX-512. Every width that a kernel takes is a multiple of 16. */

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define LANES 16
#define LOG2_E 1.44269504f

typedef float floats __attribute__((vector_size(64)));
typedef uint16_t bf16;

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE floats all(float value) { return _mm512_set1_ps(value); }

/* Each number in the lower half of a lane. */
INLINE __m512i widened(const bf16 *from) {
    return _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
}

INLINE floats load(const bf16 *from) { return (floats)_mm512_slli_epi32(widened(from), 16); }

INLINE void store(bf16 *to, floats values) {
    _mm256_storeu_si256((__m256i *)to, (__m256i)_mm512_cvtneps_pbh(values));
}

/* Each lane gains the products of its two pairs of bfloat16s. Given the intrinsics for this and the
   next, gcc copies the sums between registers at every step. */
INLINE floats add_products(floats sums, floats pairs, __m512i others) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(pairs), "v"(others));
    return sums;
}

/* The same for four unsigned and four signed bytes. The lanes of `sums` hold integers. */
INLINE floats add_byte_products(floats sums, floats signed_bytes, __m512i unsigned_bytes) {
    __asm__("vpdpbusd %1, %2, %0" : "+v"(sums) : "v"(signed_bytes), "v"(unsigned_bytes));
    return sums;
}

/* Two to the power of x, to five digits. It is exactly 1 at 0, and 0 at minus infinity. */
INLINE floats power_of_two(floats x) {
    floats f = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    return _mm512_scalef_ps(
        (((0.01342668f * f + 0.05224247f) * f + 0.24128021f) * f + 0.69304484f) * f + 1.0f, x);
}
