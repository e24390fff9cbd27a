// Attention within packed windows of any lengths up to LONGEST, in one launch. A warp takes one head
// of one window, in tensor-core tiles of 16 tokens; FlashAttention's tiles of 128 would be mostly
// padding. HEAD, the size of a head, is 16, 32, 48 or 64.
// variants: HEAD=16
// variants: HEAD=64
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

#ifndef HEAD
#define HEAD 32
#endif
constexpr int LONGEST = 64;
constexpr int TILE = 16;
constexpr int WARPS = 4;
constexpr int STEPS = HEAD / TILE;
constexpr int PIECES = HEAD / 8;  // of 16 bytes, in one token's head
// Rows are 16 bytes longer than their content, so that they start in different banks.
constexpr int TOKEN_STRIDE = HEAD + 8, SCORE_STRIDE = LONGEST + 4, WEIGHT_STRIDE = LONGEST + 8;
static_assert(HEAD % TILE == 0 && HEAD <= LONGEST, "the result reuses the scores' room");

typedef wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, __half, wmma::row_major> Left;
typedef wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> Sums;

// Copies one head of TILE tokens to shared memory, with zeros from token `count` on.
__device__ __forceinline__ void stage_tokens(__half* tile, const __half* source, int stride,
                                             int count) {
  __syncwarp();
#pragma unroll
  for (int i = 0; i < TILE * PIECES / 32; i++) {
    const int piece = 32 * i + threadIdx.x, token = piece / PIECES, column = piece % PIECES * 8;
    uint4 bytes = make_uint4(0, 0, 0, 0);
    if (token < count) bytes = *reinterpret_cast<const uint4*>(source + token * stride + column);
    *reinterpret_cast<uint4*>(tile + token * TOKEN_STRIDE + column) = bytes;
  }
  __syncwarp();
}

// `qkv` is (tokens, 3, heads, HEAD) and `mixed` (tokens, heads, HEAD). Window w has the rows from
// offsets[w] - origin to offsets[w + 1] - origin.
// check: gpu_topics.embedding.kernels:check_attention
extern "C" __global__ void __launch_bounds__(32 * WARPS)
    short_attention(const __half* qkv, const long long* offsets, long long origin, int windows,
                    int heads, __half* mixed) {
  __shared__ __align__(32) __half all_tiles[WARPS][TILE * TOKEN_STRIDE];
  __shared__ __align__(32) float all_scores[WARPS][TILE * SCORE_STRIDE];
  __shared__ __align__(32) __half all_weights[WARPS][TILE * WEIGHT_STRIDE];
  __half *tile = all_tiles[threadIdx.y], *weights = all_weights[threadIdx.y];
  float* scores = all_scores[threadIdx.y];

  const int task = blockIdx.x * WARPS + threadIdx.y, window = task / heads, head = task % heads;
  if (window >= windows) return;
  const long long first = offsets[window] - origin;
  const int length = offsets[window + 1] - offsets[window], width = heads * HEAD, stride = 3 * width;
  const int padded = (length + TILE - 1) / TILE * TILE;
  qkv += first * stride + head * HEAD;
  mixed += first * width + head * HEAD;
  // Outside the products, two lanes share a query's row and take pairs of columns in turn.
  const int row = threadIdx.x / 2, start = threadIdx.x % 2 * 2;
  float* own = scores + row * SCORE_STRIDE;
  const float scale = rsqrtf(float(HEAD));

  for (int query = 0; query < length; query += TILE) {
    Left queries[STEPS];
    stage_tokens(tile, qkv + query * stride, stride, length - query);
#pragma unroll
    for (int step = 0; step < STEPS; step++)
      wmma::load_matrix_sync(queries[step], tile + step * TILE, TOKEN_STRIDE);
    for (int key = 0; key < length; key += TILE) {
      stage_tokens(tile, qkv + key * stride + width, stride, length - key);
      Sums sums;
      wmma::fill_fragment(sums, 0.f);
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, __half, wmma::col_major> keys;
        wmma::load_matrix_sync(keys, tile + step * TILE, TOKEN_STRIDE);
        wmma::mma_sync(sums, queries[step], keys, sums);
      }
      wmma::store_matrix_sync(scores + key, sums, SCORE_STRIDE, wmma::mem_row_major);
    }
    __syncwarp();

    float high = own[0], total = 0.f;
    for (int key = start; key < length; key += 4)
      high = fmaxf(high, key + 1 < length ? fmaxf(own[key], own[key + 1]) : own[key]);
    high = fmaxf(high, __shfl_xor_sync(~0u, high, 1));
    for (int key = start; key < padded; key += 4) {
      const float even = key < length ? __expf((own[key] - high) * scale) : 0.f;
      const float odd = key + 1 < length ? __expf((own[key + 1] - high) * scale) : 0.f;
      total += even + odd;
      *reinterpret_cast<__half2*>(weights + row * WEIGHT_STRIDE + key) = __floats2half2_rn(even, odd);
    }
    const float share = 1.f / (total + __shfl_xor_sync(~0u, total, 1));

    Sums results[STEPS];
#pragma unroll
    for (int step = 0; step < STEPS; step++) wmma::fill_fragment(results[step], 0.f);
    for (int key = 0; key < length; key += TILE) {
      stage_tokens(tile, qkv + key * stride + 2 * width, stride, length - key);
      Left part;
      wmma::load_matrix_sync(part, weights + key, WEIGHT_STRIDE);
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, __half, wmma::row_major> values;
        wmma::load_matrix_sync(values, tile + step * TILE, TOKEN_STRIDE);
        wmma::mma_sync(results[step], part, values, results[step]);
      }
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++)
      wmma::store_matrix_sync(scores + step * TILE, results[step], SCORE_STRIDE, wmma::mem_row_major);
    __syncwarp();

    // Each lane writes 16 bytes at a time, so the two of a row fill a 32-byte sector.
    if (query + row < length) {
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        const int column = step * TILE + start * 4;
        __align__(16) __half2 pairs[4];
#pragma unroll
        for (int i = 0; i < 4; i++)
          pairs[i] = __floats2half2_rn(own[column + 2 * i] * share, own[column + 2 * i + 1] * share);
        *reinterpret_cast<uint4*>(mixed + (query + row) * width + column) =
            *reinterpret_cast<const uint4*>(pairs);
      }
    }
  }
}
