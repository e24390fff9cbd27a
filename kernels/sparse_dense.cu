// product = CSR matrix @ dense, summed in float32 in a fixed order.
// A block takes one row and 32 columns: lanes read adjacent columns, warps share out the entries.
// variants: DENSE_IS_HALF=0
#include <cuda_fp16.h>

#ifndef DENSE_IS_HALF
#define DENSE_IS_HALF 1
#endif
#if DENSE_IS_HALF
typedef __half Element;
#else
typedef float Element;
#endif

constexpr int COLUMNS = 32;
constexpr int MAX_WARPS = 8;

// check: gpu_topics.runtime.device.checks:check_sparse_dense
extern "C" __global__ void sparse_dense(const long long* indptr, const int* indices,
                                        const float* data, const Element* dense, int width,
                                        float* product) {
  __shared__ float partial[MAX_WARPS][COLUMNS];
  const long long row = blockIdx.x;
  const int column = blockIdx.y * COLUMNS + threadIdx.x;
  float sum = 0.f;
  if (column < width) {
    const long long end = indptr[row + 1];
#pragma unroll 4
    for (long long entry = indptr[row] + threadIdx.y; entry < end; entry += blockDim.y)
      sum += data[entry] * float(dense[(long long)indices[entry] * width + column]);
  }
  partial[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y == 0 && column < width) {
    for (int warp = 1; warp < blockDim.y; warp++) sum += partial[warp][threadIdx.x];
    product[row * width + column] = sum;
  }
}
