/* The steps between matrix products. Each reads a row once, and treats every row alike. */

#include "vectors.h"

/* Waking the other threads costs more than a few rows do. */
#define EACH_ROW _Pragma("omp parallel for if (rows > 8)") for (int64_t row = 0; row < rows; row++)

/* Adds `change` to `state`, and writes the sum's RMS norm to `out`. */
void add_and_norm(bf16 *out, bf16 *state, const bf16 *change, const bf16 *weight, int64_t rows,
                  int64_t width, double epsilon) {
    EACH_ROW {
        int64_t at = row * width;
        floats squares = all(0);
        for (int64_t i = at; i < at + width; i += LANES) {
            store(state + i, load(state + i) + load(change + i));
            squares += load(state + i) * load(state + i);
        }
        float scale = 1 / sqrtf(_mm512_reduce_add_ps(squares) / width + (float)epsilon);
        for (int64_t i = 0; i < width; i += LANES)
            store(out + at + i, load(state + at + i) * scale * load(weight + i));
    }
}

/* The SiLU of each row's first half, times its second half. `width` is that of a half. */
void gate(bf16 *out, const bf16 *halves, int64_t rows, int64_t width) {
    EACH_ROW {
        const bf16 *first = halves + 2 * row * width;
        for (int64_t i = 0; i < width; i += LANES) {
            floats x = load(first + i);
            floats silu = x / (1.0f + power_of_two(x * -LOG2_E));
            store(out + row * width + i, silu * load(first + width + i));
        }
    }
}

/* The rotary embedding, in place, on the first `count` heads of rows that lie `stride` apart. */
void turn(bf16 *heads, const float *cosines, const float *sines, int64_t rows, int64_t stride,
          int64_t count, int64_t half) {
    EACH_ROW {
        for (int64_t i = 0; i < half; i += LANES) {
            floats cosine = _mm512_loadu_ps(cosines + row * half + i);
            floats sine = _mm512_loadu_ps(sines + row * half + i);
            for (int64_t head = 0; head < count; head++) {
                bf16 *at = heads + row * stride + 2 * head * half + i;
                floats x = load(at), y = load(at + half);
                store(at, x * cosine - y * sine);
                store(at + half, y * cosine + x * sine);
            }
        }
    }
}

/* The Walsh-Hadamard transform of one vector: sums and differences of lanes 1, 2, 4 and 8 apart. */
INLINE floats hadamard(floats x) {
    floats other = _mm512_permute_ps(x, 0xB1);
    x = _mm512_mask_sub_ps(other + x, 0xAAAA, other, x);
    other = _mm512_permute_ps(x, 0x4E);
    x = _mm512_mask_sub_ps(other + x, 0xCCCC, other, x);
    other = _mm512_shuffle_f32x4(x, x, 0xB1);
    x = _mm512_mask_sub_ps(other + x, 0xF0F0, other, x);
    other = _mm512_shuffle_f32x4(x, x, 0x4E);
    return _mm512_mask_sub_ps(other + x, 0xFF00, other, x);
}

/* Rotates each 64 numbers, which are first multiplied by `signs`, and rounds them to bytes around
   `zero`. Each row gets the scale at which its largest number just fits. */
void quantise(uint8_t *out, float *scales, const bf16 *inputs, const float *signs, int64_t rows,
              int64_t width, int64_t zero) {
    EACH_ROW {
        floats rotated[width / LANES], largest = all(1e-20f);
        for (int64_t i = 0; i < width / LANES; i += 4) {
            floats x[4];
            for (int j = 0; j < 4; j++)
                x[j] = hadamard(load(inputs + row * width + (i + j) * LANES) *
                                _mm512_loadu_ps(signs + j * LANES));
            floats a = x[0] + x[1], b = x[0] - x[1], c = x[2] + x[3], d = x[2] - x[3];
            rotated[i] = a + c, rotated[i + 1] = b + d;
            rotated[i + 2] = a - c, rotated[i + 3] = b - d;
            for (int j = 0; j < 4; j++)
                largest = _mm512_max_ps(largest, _mm512_abs_ps(rotated[i + j]));
        }
        scales[row] = _mm512_reduce_max_ps(largest) / (zero - 1);
        float inverse = 1 / scales[row];
        for (int64_t i = 0; i < width / LANES; i++) {
            __m512i whole = _mm512_cvtps_epi32(rotated[i] * inverse);
            whole = _mm512_add_epi32(whole, _mm512_set1_epi32(zero));
            _mm_storeu_si128((__m128i *)(out + row * width) + i, _mm512_cvtepi32_epi8(whole));
        }
    }
}

/* Multiplies each row by its scale, in place. */
void rescale(bf16 *values, const float *scales, int64_t rows, int64_t width) {
    EACH_ROW {
        for (bf16 *at = values + row * width; at < values + (row + 1) * width; at += LANES)
            store(at, load(at) * scales[row]);
    }
}

/* The log of the sum of each row's exponentials. NaN if the row has a NaN or plus infinity. */
void log_totals(float *out, const bf16 *logits, int64_t rows, int64_t width) {
    EACH_ROW {
        const bf16 *first = logits + row * width;
        floats peaks = all(-1e30f), sums = all(0);
        for (int64_t i = 0; i < width; i += LANES) peaks = _mm512_max_ps(peaks, load(first + i));
        float peak = _mm512_reduce_max_ps(peaks);
        for (int64_t i = 0; i < width; i += LANES)
            sums += power_of_two((load(first + i) - peak) * LOG2_E);
        out[row] = peak + logf(_mm512_reduce_add_ps(sums));
    }
}
