// Brings scattered fp16 vectors to the tensor cores, a chunk of their dimensions at a time.
#ifndef GPU_TOPICS_VECTOR_TILES_CUH
#define GPU_TOPICS_VECTOR_TILES_CUH
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;
constexpr int TILE = 16;
constexpr int HALVES_PER_LOAD = 8;  // 16 bytes; the dimension is a multiple of this
typedef wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, __half, wmma::row_major> RowTile;
typedef wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, __half, wmma::col_major> ColumnTile;
typedef wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> ProductTile;

// The next chunk waits in registers while the tensor cores work on the one in shared memory.
template <int ROWS, int CHUNK, int THREADS>
struct ChunkLoader {
  static constexpr int STRIDE = CHUNK + HALVES_PER_LOAD;  // padded, so that rows differ in bank
  static constexpr int LOADS_PER_ROW = CHUNK / HALVES_PER_LOAD;
  static constexpr int ROWS_PER_PASS = THREADS / LOADS_PER_ROW;
  static constexpr int PASSES = (ROWS + ROWS_PER_PASS - 1) / ROWS_PER_PASS;
  uint4 pieces[PASSES];

  // Absent rows (null) and dimensions past the end read as zero.
  __device__ __forceinline__ void fetch(const __half* const* rows, int start, int dimension) {
    const int column = start + threadIdx.x % LOADS_PER_ROW * HALVES_PER_LOAD;
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
      const int row = pass * ROWS_PER_PASS + threadIdx.x / LOADS_PER_ROW;
      pieces[pass] = uint4{0, 0, 0, 0};
      if (row < ROWS && column < dimension && rows[row])
        pieces[pass] = __ldg((const uint4*)(rows[row] + column));
    }
  }

  __device__ __forceinline__ void store(__half (*chunk)[STRIDE]) const {
    const int column = threadIdx.x % LOADS_PER_ROW * HALVES_PER_LOAD;
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
      const int row = pass * ROWS_PER_PASS + threadIdx.x / LOADS_PER_ROW;
      if (row < ROWS) *(uint4*)&chunk[row][column] = pieces[pass];
    }
  }

  // The whole block passes the rows through `chunk`, and calls `multiply` for each 16 dimensions.
  template <class Multiply>
  __device__ __forceinline__ void sweep(const __half* const* rows, int dimension,
                                        __half (*chunk)[STRIDE], Multiply multiply) {
    fetch(rows, 0, dimension);
    for (int start = 0; start < dimension; start += CHUNK) {
      store(chunk);
      __syncthreads();
      fetch(rows, start + CHUNK, dimension);
#pragma unroll
      for (int step = 0; step < CHUNK; step += TILE) multiply(step);
      __syncthreads();
    }
  }
};

#endif
