// LayerNorm in place, with a warp for each row. The row stays in registers, so it is read once and
// written once, and its two sums need no shared memory or barrier.
// variants: WIDTH=32
// variants: WIDTH=1024
#include <cuda_fp16.h>

#ifndef WIDTH
#define WIDTH 384
#endif
static_assert(WIDTH % 2 == 0, "values are read in pairs");
constexpr int PAIRS = WIDTH / 2;
constexpr int PAIRS_PER_LANE = (PAIRS + 31) / 32;

__device__ __forceinline__ float warp_sum(float value) {
  for (int offset = 16; offset; offset /= 2) value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

// `norm` holds the scales, then the shifts.
// check: gpu_topics.embedding.kernels:check_layer_norm
extern "C" __global__ void layer_norm(__half* rows, long long count, const __half* norm,
                                      float epsilon) {
  const long long row = (long long)blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= count) return;
  __half2* pairs = reinterpret_cast<__half2*>(rows) + row * PAIRS;
  const __half2* scales = reinterpret_cast<const __half2*>(norm);
  const int lane = threadIdx.x % 32;

  float2 values[PAIRS_PER_LANE];
  float sum = 0.f;
#pragma unroll
  for (int i = 0; i < PAIRS_PER_LANE; i++) {
    const int pair = 32 * i + lane;
    values[i] = pair < PAIRS ? __half22float2(pairs[pair]) : make_float2(0.f, 0.f);
    sum += values[i].x + values[i].y;
  }
  const float mean = warp_sum(sum) * (1.f / WIDTH);
  float squares = 0.f;
#pragma unroll
  for (int i = 0; i < PAIRS_PER_LANE; i++) {
    values[i].x -= mean;
    values[i].y -= mean;
    if (32 * i + lane < PAIRS) squares += values[i].x * values[i].x + values[i].y * values[i].y;
  }
  const float factor = rsqrtf(warp_sum(squares) * (1.f / WIDTH) + epsilon);
#pragma unroll
  for (int i = 0; i < PAIRS_PER_LANE; i++) {
    const int pair = 32 * i + lane;
    if (pair >= PAIRS) continue;
    const float2 scale = __half22float2(scales[pair]), shift = __half22float2(scales[PAIRS + pair]);
    pairs[pair] = __floats2half2_rn(values[i].x * factor * scale.x + shift.x,
                                    values[i].y * factor * scale.y + shift.y);
  }
}
