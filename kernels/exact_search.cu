// Exact top-k search on tensor cores. Products never leave the chip: a block keeps the lists of its
// queries in shared memory while it walks over a range of the base.
// variants: CAPACITY=32 WARPS=6
// variants: CAPACITY=32 WARPS=6 RESUMES=1
// variants: CAPACITY=192 WARPS=1
#include "neighbor_list.cuh"
#include "vector_tiles.cuh"

#ifndef RESUMES
#define RESUMES 0  // whether the lists have been through NN-Descent
#endif
#ifndef CAPACITY
#define CAPACITY 16  // the longest list
#endif
#ifndef WARPS
#define WARPS 8  // each owns 16 queries; longer lists leave room for fewer
#endif

constexpr int THREADS = WARPS * 32;
constexpr int QUERIES = WARPS * TILE;
constexpr int COLUMNS = 128;  // base vectors per step
constexpr int CHUNK = 32;
constexpr int SLAB = 32;  // columns whose products are looked at together, one per lane
constexpr int SLAB_STRIDE = SLAB + 4;
typedef ChunkLoader<QUERIES + COLUMNS, CHUNK, THREADS> Loader;

struct Shared {
  union __align__(32) {
    uint4 chunk[(QUERIES + COLUMNS) * Loader::STRIDE / HALVES_PER_LOAD];
    float slabs[WARPS][TILE][SLAB_STRIDE];
  };
  __align__(16) float biases[QUERIES + COLUMNS];  // like the next two: queries, then base
  int indices[QUERIES + COLUMNS];
  const __half* vectors[QUERIES + COLUMNS];
  Key lists[QUERIES][CAPACITY];
  Key offers[WARPS][32];

  __device__ __forceinline__ void set_row(int row, int index, const __half* matrix,
                                          const float* matrix_biases, int dimension) {
    indices[row] = index;
    vectors[row] = index < 0 ? nullptr : matrix + (long long)index * dimension;
    biases[row] = index < 0 ? infinity() : matrix_biases[index];
  }
};

// Merges the warp's slab of products, which starts at row `first` of the block, into its lists.
__device__ __forceinline__ void keep_nearest(Shared& shared, int first, int k) {
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const float(*slab)[SLAB_STRIDE] = shared.slabs[warp];

  // Most slabs change no list, and two lanes per query find that out with one vote.
  const int own = warp * TILE + lane % TILE, side = lane / TILE * TILE;
  const float bias = shared.biases[own];
  float least = infinity();
#pragma unroll
  for (int column = 0; column < TILE; column += 4) {
    const float4 products = *(const float4*)&slab[lane % TILE][side + column];
    const float4 biases = *(const float4*)&shared.biases[first + side + column];
    least = fminf(least, fminf(pair_distance(bias, biases.x, products.x),
                               pair_distance(bias, biases.y, products.y)));
    least = fminf(least, fminf(pair_distance(bias, biases.z, products.z),
                               pair_distance(bias, biases.w, products.w)));
  }
  const bool may_change = shared.indices[own] >= 0 && make_key(least, 0) < shared.lists[own][k - 1];
  const unsigned votes = __ballot_sync(ALL_LANES, may_change);

  const int index = shared.indices[first + lane];
  for (unsigned rows = (votes | votes >> TILE) & 0xffff; rows; rows &= rows - 1) {
    const int row = __ffs(rows) - 1, query = warp * TILE + row;
    const float distance =
        pair_distance(shared.biases[query], shared.biases[first + lane], slab[row][lane]);
    merge_keys<CAPACITY, RESUMES>(shared.lists[query], k,
                                  index < 0 ? NO_KEY : make_key(distance, index),
                                  shared.offers[warp]);
  }
}

// Block x takes the next QUERIES entries of `query_order` and searches entries [begins[x], ends[x])
// of `base_order`, adding to what `lists` (gridDim.y, query_count, k) holds already.
// Blocks along y share out that range, so that a few queries still fill the GPU.
// check: gpu_topics.clustering.neighbors.cuda.checks:check_search
extern "C" __global__ void __launch_bounds__(THREADS, 2)
    search(const __half* queries, const float* query_biases, const int* query_order,
           int query_count, const __half* base, const float* base_biases, const int* base_order,
           const int* begins, const int* ends, int dimension, int k, Key* lists) {
  __shared__ Shared shared;
  __half(*chunk)[Loader::STRIDE] = (__half(*)[Loader::STRIDE])shared.chunk;
  const int warp = threadIdx.x / 32;
  lists += (long long)blockIdx.y * query_count * k;

  if (threadIdx.x < QUERIES) {
    const int position = blockIdx.x * QUERIES + threadIdx.x;
    shared.set_row(threadIdx.x, position < query_count ? query_order[position] : -1, queries,
                   query_biases, dimension);
  }
  __syncthreads();
  for (int entry = threadIdx.x; entry < QUERIES * k; entry += THREADS) {
    const long long index = shared.indices[entry / k];
    shared.lists[entry / k][entry % k] = index < 0 ? NO_KEY : lists[index * k + entry % k];
  }

  const int end = ends[blockIdx.x];
  for (int begin = begins[blockIdx.x] + blockIdx.y * COLUMNS; begin < end;
       begin += gridDim.y * COLUMNS) {
    for (int column = threadIdx.x; column < COLUMNS; column += THREADS)
      shared.set_row(QUERIES + column, begin + column < end ? base_order[begin + column] : -1, base,
                     base_biases, dimension);
    __syncthreads();

    ProductTile products[COLUMNS / TILE];
#pragma unroll
    for (int tile = 0; tile < COLUMNS / TILE; tile++) wmma::fill_fragment(products[tile], 0.f);
    Loader().sweep(shared.vectors, dimension, chunk, [&](int step) {
      RowTile rows;
      wmma::load_matrix_sync(rows, &chunk[warp * TILE][step], Loader::STRIDE);
#pragma unroll
      for (int tile = 0; tile < COLUMNS / TILE; tile++) {
        ColumnTile columns;
        wmma::load_matrix_sync(columns, &chunk[QUERIES + tile * TILE][step], Loader::STRIDE);
        wmma::mma_sync(products[tile], rows, columns, products[tile]);
      }
    });

#pragma unroll
    for (int tile = 0; tile < COLUMNS / TILE; tile += 2) {
      float* slab = shared.slabs[warp][0];
      wmma::store_matrix_sync(slab, products[tile], SLAB_STRIDE, wmma::mem_row_major);
      wmma::store_matrix_sync(slab + TILE, products[tile + 1], SLAB_STRIDE, wmma::mem_row_major);
      __syncwarp();
      keep_nearest(shared, QUERIES + tile * TILE, k);
      __syncwarp();
    }
    __syncthreads();
  }

  // With an empty range no barrier has passed, but then each thread reads only what it wrote.
  for (int entry = threadIdx.x; entry < QUERIES * k; entry += THREADS) {
    const long long index = shared.indices[entry / k];
    if (index >= 0) lists[index * k + entry % k] = shared.lists[entry / k][entry % k];
  }
}

// One warp per vector.
// check: gpu_topics.clustering.neighbors.cuda.checks:check_norms
extern "C" __global__ void half_squared_norms(const __half* vectors, int count, int dimension,
                                              float* biases) {
  const long long row = (long long)blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  if (row >= count) return;
  const __half2* pairs = (const __half2*)(vectors + row * dimension);
  float sum = 0.f;
  for (int pair = threadIdx.x % 32; pair < dimension / 2; pair += 32) {
    const float2 values = __half22float2(pairs[pair]);
    sum += values.x * values.x + values.y * values.y;
  }
  for (int offset = 16; offset; offset /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, offset);
  if (threadIdx.x % 32 == 0) biases[row] = sum / 2;
}

// The first k entries of each list of `width` keys.
// check: gpu_topics.clustering.neighbors.cuda.checks:check_search
extern "C" __global__ void unpack(const Key* lists, int count, int width, int k, int* indices,
                                  float* distances) {
  const long long entry = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (entry >= (long long)count * k) return;
  const Key key = lists[entry / k * width + entry % k];
  indices[entry] = key_index(key);
  distances[entry] = key_distance(key);
}
