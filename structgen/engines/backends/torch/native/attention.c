/* Attention for all rows of a step in one call, read in place from the pages of the cache.

   Each lane of a vector holds one query: a token's row in one of the heads that share a key head.
   Keys and values are broadcast to all lanes. So the softmax needs no sums across lanes, and a
   query's result is the same to the bit whatever its neighbours are. */

#include "vectors.h"

#define VECTORS 4 /* of queries in a tile */
#define QUERIES (VECTORS * LANES)
#define CHUNK 64 /* keys at a time, so that their scores stay in the first-level cache */
#define WIDEST 256

typedef floats line[VECTORS]; /* one number, or one pair of bfloat16s, for each query */

/* Rows `first` to `last` read `length` slots from `start`, whose first token is at `position`. */
typedef struct {
    int64_t first, last, start, length, position;
} Block;

typedef struct {
    line queries[WIDEST / 2], output[WIDEST], peak, sum;
    __m512i positions[VECTORS], rows[VECTORS];
    int64_t width, window;
    float scale;
} Tile;

INLINE floats paired(floats even, floats odd) {
    const __m512i order = _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24,
                                           8, 23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    return (floats)_mm512_permutexvar_epi16(order, (__m512i)_mm512_cvtne2ps_pbh(odd, even));
}

/* For `count` lines: out[n] = out[n] * kept + the sum over k of in[k] * pairs[n * across + k * along].
   `kept` may be null, for zero. `vectors` is a constant, so that the sums stay in registers.
   Meanwhile, as many bytes as `pairs` has are fetched from `ahead`. */
INLINE void multiply_lines(line *out, const floats *kept, line *in, const uint32_t *pairs,
                     int64_t across, int64_t along, int64_t count, int64_t depth,
                           const void *ahead, int from, const int vectors) {
    const int group = vectors > 2 ? 4 : 8;
    for (int64_t first = 0; first < count; first += group) {
        floats sums[8][VECTORS];
        for (int n = 0; n < group; n++)
            for (int v = 0; v < vectors; v++)
                sums[n][v] = kept ? out[first + n][from + v] * kept[v] : all(0);
        for (int64_t k = 0; k < depth; k++) {
            _mm_prefetch(ahead += 4 * group, _MM_HINT_T1);
#pragma GCC unroll 8
            for (int n = 0; n < group; n++) {
                __m512i pair = _mm512_set1_epi32(pairs[(first + n) * across + k * along]);
#pragma GCC unroll 4
                for (int v = 0; v < vectors; v++)
                    sums[n][v] = add_products(sums[n][v], in[k][from + v], pair);
            }
        }
        for (int n = 0; n < group; n++)
            for (int v = 0; v < vectors; v++) out[first + n][from + v] = sums[n][v];
    }
}

/* Hides the keys that a query must not see. `position` is that of the first of them. */
INLINE void hide(line *scores, const Tile *tile, const Block *block, int64_t position,
                 int64_t count, int v) {
    __mmask16 reads = _mm512_cmpge_epi32_mask(tile->rows[v], _mm512_set1_epi32(block->first)) &
                      _mm512_cmplt_epi32_mask(tile->rows[v], _mm512_set1_epi32(block->last));
    __m512i window = _mm512_set1_epi32(tile->window);
    __m512i distance = _mm512_sub_epi32(tile->positions[v], _mm512_set1_epi32(position));
    /* Without a sign, the distance to a later key is larger than any window. */
    __m512i nearest = _mm512_sub_epi32(distance, _mm512_set1_epi32(count - 1));
    __mmask16 sees_all = _mm512_mask_cmplt_epu32_mask(reads, distance, window) &
                         _mm512_cmplt_epu32_mask(nearest, window);
    for (int64_t key = 0; key < count && sees_all != 0xFFFF; key++) {
        __mmask16 sees = _mm512_mask_cmplt_epu32_mask(reads, distance, window);
        scores[key][v] = _mm512_mask_mov_ps(all(-INFINITY), sees, scores[key][v]);
        distance = _mm512_sub_epi32(distance, _mm512_set1_epi32(1));
    }
    if (count % 2) scores[count][v] = all(-INFINITY);
}

/* Turns scores into pairs of weights, in place. Returns the share of the earlier output to keep. */
INLINE floats weigh(line *scores, Tile *tile, int64_t pairs, int v) {
    floats peak = tile->peak[v];
    for (int64_t k = 0; k < pairs; k++)
        peak = _mm512_max_ps(peak, _mm512_max_ps(scores[2 * k][v], scores[2 * k + 1][v]));
    floats kept = power_of_two((tile->peak[v] - peak) * tile->scale), sum = all(0);
    for (int64_t k = 0; k < pairs; k++) {
        scores[k][v] = paired(power_of_two((scores[2 * k][v] - peak) * tile->scale),
                              power_of_two((scores[2 * k + 1][v] - peak) * tile->scale));
        sum = add_products(sum, scores[k][v], _mm512_set1_epi16(0x3F80)); /* times one */
    }
    tile->peak[v] = peak;
    tile->sum[v] = tile->sum[v] * kept + sum;
    return kept;
}

/* The instruction multiplies pairs, so the values of each two keys are interleaved. */
INLINE void pair_values(uint32_t *pairs, const bf16 *values, int64_t count, int64_t width) {
    for (int64_t key = 0; key < count; key += 2)
        for (int64_t i = 0; i < width; i += LANES) {
            const bf16 *at = values + key * width + i;
            __m512i odd = key + 1 < count ? (__m512i)load(at + width) : _mm512_setzero_si512();
            _mm512_store_si512(pairs + key / 2 * width + i, widened(at) | odd);
        }
}

INLINE void read_block(Tile *tile, const Block *block, const bf16 *keys, const bf16 *values,
                       int64_t begin, int64_t end, int64_t following, int from, const int vectors) {
    int64_t width = tile->width;
    line scores[CHUNK];
    floats kept[VECTORS];
    uint32_t value_pairs[CHUNK / 2 * WIDEST] __attribute__((aligned(64)));
    for (int64_t at = begin; at < end; at += CHUNK) {
        int64_t count = least(CHUNK, end - at), pairs = (count + 1) / 2;
        int64_t offset = (block->start + at) * width;
        /* This reads up to seven keys too many, for which the cache has room at its end. */
        multiply_lines(scores, 0, tile->queries, (const uint32_t *)(keys + offset), width / 2, 1, count,
                 width / 2, values + offset, from, vectors);
        pair_values(value_pairs, values + offset, count, width);
        for (int v = 0; v < vectors; v++) {
            hide(scores, tile, block, block->position + at, count, from + v);
            kept[v] = weigh(scores, tile, pairs, from + v);
        }
        const bf16 *next = keys + (at + CHUNK < end ? offset + CHUNK * width : following * width);
        multiply_lines(tile->output, kept, scores, value_pairs, 1, width, width, pairs, next, from,
                       vectors);
    }
}

/* `query`, `key` and `value` are [heads, rows, width], with two `strides` for each, and `out` is
   [rows, heads, width]. The cache's `keys` and `values` are [key heads, capacity, width].
   `totals` gets the log of each softmax's denominator. A row's blocks are in the order of its text. */
void attend(bf16 *out, float *totals, const bf16 *query, const bf16 *key, const bf16 *value,
            bf16 *keys, bf16 *values, const int64_t *strides, const int64_t *slots,
            const int64_t *positions, const Block *blocks, int64_t block_count, int64_t rows,
            int64_t heads, int64_t key_heads, int64_t width, int64_t capacity, int64_t window,
            double scale) {
    int64_t group = heads / key_heads, tiles = (rows * group + QUERIES - 1) / QUERIES;
#pragma omp parallel
    {
#pragma omp for collapse(2)
        for (int64_t head = 0; head < key_heads; head++)
            for (int64_t row = 0; row < rows; row++) {
                int64_t at = (head * capacity + slots[row]) * width, size = width * sizeof(bf16);
                memcpy(keys + at, key + head * strides[2] + row * strides[3], size);
                memcpy(values + at, value + head * strides[4] + row * strides[5], size);
            }

#pragma omp for collapse(2) schedule(dynamic) nowait
        for (int64_t head = 0; head < key_heads; head++)
            for (int64_t index = 0; index < tiles; index++) {
                int64_t first = index * QUERIES, count = least(QUERIES, rows * group - first);
                Tile tile;
                tile.width = width, tile.window = window, tile.scale = scale * LOG2_E;
                memset(tile.output, 0, width * sizeof(line));
                for (int v = 0; v < VECTORS; v++) tile.peak[v] = all(-1e30f), tile.sum[v] = all(0);
                /* Spare lanes of the last vector repeat the last query. */
                for (int64_t lane = 0; lane < (count + LANES - 1) / LANES * LANES; lane++) {
                    int64_t own = first + least(lane, count - 1), row = own / group;
                    const bf16 *from =
                        query + (head * group + own % group) * strides[0] + row * strides[1];
                    for (int64_t k = 0; k < width / 2; k++)
                        memcpy((uint32_t *)tile.queries[k] + lane, from + 2 * k, 4);
                    ((int32_t *)tile.rows)[lane] = row;
                    ((int32_t *)tile.positions)[lane] = positions[row];
                }

                for (const Block *block = blocks; block < blocks + block_count; block++) {
                    int64_t low = most(block->first * group, first);
                    int64_t high = least(block->last * group, first + count) - 1;
                    if (low > high) continue;
                    int64_t begin = 0, end = block->length;
                    if (positions[block->first] < block->position + end) { /* one sequence's own */
                        begin = most(positions[low / group] - window + 1 - block->position, 0);
                        begin -= begin % CHUNK;
                        end = positions[high / group] + 1 - block->position;
                    }
                    const bf16 *k = keys + head * capacity * width;
                    const bf16 *v = values + head * capacity * width;
                    int64_t next = block + 1 < blocks + block_count ? block[1].start : 0;
                    int from = (low - first) / LANES;
                    switch ((high - first) / LANES - from) {
                    case 0: read_block(&tile, block, k, v, begin, end, next, from, 1); break;
                    case 1: read_block(&tile, block, k, v, begin, end, next, from, 2); break;
                    case 2: read_block(&tile, block, k, v, begin, end, next, from, 3); break;
                    default: read_block(&tile, block, k, v, begin, end, next, 0, 4);
                    }
                }

                for (int v = 0; v * LANES < count; v++) {
                    floats share = 1.0f / tile.sum[v];
                    for (int64_t k = 0; k < width / 2; k++)
                        tile.output[k][v] =
                            paired(tile.output[2 * k][v] * share, tile.output[2 * k + 1][v] * share);
                }
                for (int64_t lane = 0; lane < count; lane++) {
                    int64_t own = first + lane, at = own / group * heads + head * group + own % group;
                    for (int64_t k = 0; k < width / 2; k++)
                        memcpy(out + at * width + 2 * k, (uint32_t *)tile.output[k] + lane, 4);
                    totals[at] = ((float *)tile.peak)[lane] * scale + logf(((float *)tile.sum)[lane]);
                }
            }
    }
}
