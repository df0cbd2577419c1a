/* Linear layers in bfloat16 and int8. oneDNN reads a weight and then computes; here the next
   columns are fetched from memory meanwhile, which is most of the cost of a small pass. */

#include <omp.h>

#include "vectors.h"

#define VECTORS 4
#define COLUMNS (VECTORS * LANES) /* of a panel, which stays in the second-level cache */
#define ROWS 6                    /* with VECTORS, as many sums as the registers hold */

/* A word is what one lane multiplies at once: two bfloat16s, or four bytes. */
typedef struct {
    bf16 *out;
    const uint32_t *inputs; /* [rows, depth] words */
    const __m512i *weights; /* [panels, depth, COLUMNS] words */
    const float *row_scales, *column_scales; /* these three are null for bfloat16 */
    const int32_t *offsets;                  /* each column's product with the inputs' zero */
    int64_t rows, columns, depth;
} Product;

INLINE void tile(const Product *p, int64_t panel, int64_t row, const __m512i *ahead,
                 const int rows, const int is_int8) {
    const int64_t depth = p->depth;
    const __m512i *weights = p->weights + panel * p->depth * VECTORS;
    const uint32_t *inputs = p->inputs + row * p->depth;
    floats sums[ROWS][VECTORS];
    for (int r = 0; r < rows; r++)
        for (int v = 0; v < VECTORS; v++) sums[r][v] = all(0);
    for (int64_t k = 0; k < depth; k++) {
        _mm_prefetch(ahead + k, _MM_HINT_T1);
        floats weight[VECTORS];
        for (int v = 0; v < VECTORS; v++) weight[v] = _mm512_loadu_ps(weights + k * VECTORS + v);
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++) {
            __m512i input = _mm512_set1_epi32(inputs[r * depth + k]);
#pragma GCC unroll 4
            for (int v = 0; v < VECTORS; v++)
                sums[r][v] = is_int8 ? add_byte_products(sums[r][v], weight[v], input)
                                     : add_products(sums[r][v], weight[v], input);
        }
    }
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++) {
            int64_t column = panel * COLUMNS + v * LANES;
            floats sum = sums[r][v];
            if (is_int8) {
                __m512i whole = _mm512_sub_epi32((__m512i)sum, _mm512_loadu_si512(p->offsets + column));
                sum = _mm512_cvtepi32_ps(whole) * _mm512_loadu_ps(p->column_scales + column) *
                      p->row_scales[row + r];
            }
            store(p->out + (row + r) * p->columns + column, sum);
        }
}

INLINE void share_of(const Product *p, const int is_int8) {
    int64_t groups = (p->rows + ROWS - 1) / ROWS, tiles = groups * (p->columns / COLUMNS);
    int64_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    for (int64_t at = tiles * thread / threads; at < tiles * (thread + 1) / threads; at++) {
        int64_t panel = at / groups, group = at % groups;
        int64_t row = p->rows * group / groups, end = p->rows * (group + 1) / groups;
        /* A tile fetches a quarter of the next panel, and the tiles take turns at that. */
        const __m512i *ahead = p->weights + ((panel + 1) * VECTORS + group * VECTORS / groups) * p->depth;
        switch (end - row) {
        case 1: tile(p, panel, row, ahead, 1, is_int8); break;
        case 2: tile(p, panel, row, ahead, 2, is_int8); break;
        case 3: tile(p, panel, row, ahead, 3, is_int8); break;
        case 4: tile(p, panel, row, ahead, 4, is_int8); break;
        case 5: tile(p, panel, row, ahead, 5, is_int8); break;
        default: tile(p, panel, row, ahead, 6, is_int8);
        }
    }
}

void multiply(bf16 *out, const uint32_t *inputs, const __m512i *weights, const float *row_scales,
              const float *column_scales, const int32_t *offsets, int64_t rows, int64_t columns,
              int64_t depth) {
#pragma omp parallel
    {
        const Product p = {out, inputs, weights, row_scales, column_scales, offsets, rows, columns, depth};
        if (offsets) share_of(&p, 1);
        else share_of(&p, 0);
    }
}
