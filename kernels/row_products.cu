// products[i] = left[left_rows[i]] . right[right_rows[i]], summed in float32 in a fixed order.
// A warp takes a pair and reads its two rows where they lie, so that neither is copied.
// variants: LEFT_IS_HALF=0
#include <cuda_fp16.h>

#ifndef LEFT_IS_HALF
#define LEFT_IS_HALF 1
#endif
#if LEFT_IS_HALF
typedef __half Element;
#else
typedef float Element;
#endif

// check: gpu_topics.runtime.device.checks:check_row_products
extern "C" __global__ void row_products(const Element* left, const long long* left_rows,
                                        const float* right, const long long* right_rows,
                                        long long count, int width, float* products) {
  const long long pair = (long long)blockIdx.x * blockDim.y + threadIdx.y;
  if (pair >= count) return;
  left += left_rows[pair] * width;
  right += right_rows[pair] * width;
  float sum = 0.f;
#pragma unroll 4
  for (int column = threadIdx.x; column < width; column += 32)
    sum += float(left[column]) * right[column];
  for (int offset = 16; offset; offset /= 2) sum += __shfl_xor_sync(~0u, sum, offset);
  if (threadIdx.x == 0) products[pair] = sum;
}
