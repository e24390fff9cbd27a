// One round of NN-Descent (Dong, Charikar and Li, 2011) is: sample, join, update.
//
// Only a point's own warp writes its list. What others send it, reverse neighbours and proposals,
// goes by atomicMin into a slot chosen by a hash, and a minimum does not depend on the order of
// arrival. The hashes are salted anew each round, so what loses a slot gets another chance.
// variants: WIDTH=64 SAMPLE=64
// variants: WIDTH=192 SAMPLE=64
#include "neighbor_list.cuh"
#include "random.cuh"
#include "vector_tiles.cuh"

#ifndef WIDTH
#define WIDTH 32  // of a list, and of the inbox for proposals; a multiple of 32
#endif
#ifndef SAMPLE
#define SAMPLE 32  // forward candidates per join, and as many slots for reverse ones
#endif

constexpr int CANDIDATES = 2 * SAMPLE;
constexpr int FILTER_WORDS = SAMPLE / 2;
constexpr int POINTS_PER_BLOCK = 8;  // in `sample` and `update`, which give each a warp
constexpr int TALLIES = 64;          // of new entries; atomics on one address would queue up

__device__ __forceinline__ int lanes_before(unsigned votes) {
  return __popc(votes & ((1u << threadIdx.x % 32) - 1));
}

// Each point has a Bloom filter of its list. Most close pairs that a join finds are known already:
// the filter spares their atomics and keeps them from crowding the inbox. It never misses a listed
// point, so lists and candidates hold nothing twice.
__device__ __forceinline__ int filter_word(unsigned hash) { return hash % FILTER_WORDS; }

__device__ __forceinline__ unsigned filter_bits(unsigned hash) {
  return 1u << (hash >> 5 & 31) | 1u << (hash >> 10 & 31) | 1u << (hash >> 15 & 31);
}

__device__ __forceinline__ bool is_listed(const unsigned* filter, unsigned hash) {
  return (filter[filter_word(hash)] & filter_bits(hash)) == filter_bits(hash);
}

__device__ __forceinline__ void propose(Key* inboxes, long long target, float distance, int index,
                                        unsigned hash) {
  atomicMin(&inboxes[target * WIDTH + random_below(hash, WIDTH)], make_key(distance, index));
}

// A candidate is its index, scrambled differently for each point and round, under an "old" bit.
// The least in a slot is then a random one, and new if any is.
constexpr unsigned NO_CANDIDATE = ~0u;
constexpr unsigned OLD_CANDIDATE = 1u << 31;

__device__ __forceinline__ unsigned scramble(unsigned index, int point, unsigned salt) {
  return index ^ random_bits(~salt, point) >> 2;  // indices are below 2^30
}

// Merges each inbox into its list and empties it, then renews the list's radius and filter.
// check: gpu_topics.clustering.neighbors.cuda.checks:check_descent
extern "C" __global__ void __launch_bounds__(POINTS_PER_BLOCK * 32)
    update(int point_count, unsigned salt, Key* lists, Key* inboxes, float* radii,
           unsigned* filters, unsigned long long* tallies) {
  __shared__ Key block_lists[POINTS_PER_BLOCK][WIDTH];
  __shared__ Key offers[POINTS_PER_BLOCK][32];
  __shared__ unsigned block_filters[POINTS_PER_BLOCK][FILTER_WORDS];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const long long point = (long long)blockIdx.x * POINTS_PER_BLOCK + warp;
  if (point >= point_count) return;
  Key* list = block_lists[warp];
  unsigned* filter = block_filters[warp];

  for (int entry = lane; entry < WIDTH; entry += 32) list[entry] = lists[point * WIDTH + entry];
  if (lane < FILTER_WORDS) filter[lane] = 0;
  __syncwarp();
  for (int slot = lane; slot < WIDTH; slot += 32) {
    const Key proposal = inboxes[point * WIDTH + slot];
    if (proposal != NO_KEY) inboxes[point * WIDTH + slot] = NO_KEY;
    merge_keys<WIDTH>(list, WIDTH, proposal, offers[warp]);
  }

  int new_entries = 0;
  for (int entry = lane; entry < WIDTH; entry += 32) {
    const Key key = list[entry];
    lists[point * WIDTH + entry] = key;
    const unsigned hash = random_bits(salt, key_index(key));
    if (key != NO_KEY) atomicOr(&filter[filter_word(hash)], filter_bits(hash));
    new_entries += __popc(__ballot_sync(ALL_LANES, !(key & OLD)));
  }
  __syncwarp();
  if (lane < FILTER_WORDS) filters[point * FILTER_WORDS + lane] = filter[lane];
  if (lane == 0) {
    radii[point] = key_distance(list[WIDTH - 1]);
    if (new_entries) atomicAdd(&tallies[blockIdx.x % TALLIES], (unsigned long long)new_entries);
  }
}

// Takes the nearest new and old entries of each list as candidates, marks them old, and enters the
// point as a reverse candidate of those that do not list it.
// check: gpu_topics.clustering.neighbors.cuda.checks:check_descent
extern "C" __global__ void __launch_bounds__(POINTS_PER_BLOCK * 32)
    sample(const int* order, int point_count, unsigned salt, const float* radii,
           const unsigned* filters, Key* lists, unsigned* candidates, Key* inboxes) {
  const int lane = threadIdx.x % 32;
  const long long position = (long long)blockIdx.x * POINTS_PER_BLOCK + threadIdx.x / 32;
  if (position >= point_count) return;
  const long long point = order[position];
  const unsigned hash = random_bits(salt, point);

  Key keys[WIDTH / 32];
  int ranks[WIDTH / 32];  // among the entries with the same flag
  int new_count = 0, old_count = 0;
#pragma unroll
  for (int i = 0; i < WIDTH / 32; i++) {
    keys[i] = lists[point * WIDTH + i * 32 + lane];
    const unsigned old = __ballot_sync(ALL_LANES, keys[i] & OLD);  // as is NO_KEY, which comes last
    ranks[i] = keys[i] & OLD ? old_count + lanes_before(old) : new_count + lanes_before(~old);
    old_count += __popc(old);
    new_count += __popc(~old);
  }
  const int new_taken = min(new_count, max(SAMPLE / 2, SAMPLE - old_count));

#pragma unroll
  for (int i = 0; i < WIDTH / 32; i++) {
    const bool is_old = keys[i] & OLD;
    const int slot = is_old ? new_taken + ranks[i] : ranks[i];
    if (keys[i] == NO_KEY || slot >= (is_old ? SAMPLE : new_taken)) continue;
    const long long neighbor = key_index(keys[i]);
    const unsigned flag = is_old ? OLD_CANDIDATE : 0;
    candidates[point * CANDIDATES + slot] = flag | scramble(neighbor, point, salt);
    if (!is_old) lists[point * WIDTH + i * 32 + lane] = keys[i] | OLD;

    if (is_listed(filters + neighbor * FILTER_WORDS, hash)) continue;
    const int reverse_slot = SAMPLE + random_below(random_bits(hash, neighbor), SAMPLE);
    atomicMin(&candidates[neighbor * CANDIDATES + reverse_slot],
              flag | scramble(point, neighbor, salt));
    const float distance = key_distance(keys[i]);
    if (distance < radii[neighbor]) propose(inboxes, neighbor, distance, point, hash);
  }
}

constexpr int JOIN_WARPS = CANDIDATES / TILE;
constexpr int JOIN_THREADS = JOIN_WARPS * 32;
// Warp w pairs tile w of the candidates with tiles w, w + 1, ... halfway round the circle, which
// covers every pair of tiles once and gives all warps about the same work.
constexpr int TURNS = JOIN_WARPS / 2 + 1;
constexpr int CHUNK = 64;  // 128 bytes of each vector: a whole cache line
constexpr int PRODUCT_STRIDE = TILE + 4;
typedef ChunkLoader<CANDIDATES, CHUNK, JOIN_THREADS> Loader;

struct Join {
  union __align__(32) {
    uint4 chunk[CANDIDATES * Loader::STRIDE / HALVES_PER_LOAD];
    float products[JOIN_WARPS][TILE][PRODUCT_STRIDE];
  };
  const __half* vectors[CANDIDATES];
  int indices[CANDIDATES];  // the new ones first
  float biases[CANDIDATES], radii[CANDIDATES];
  unsigned hashes[CANDIDATES];
  unsigned filters[CANDIDATES][FILTER_WORDS + 1];  // padded against bank conflicts
  int new_count, total;

  // One warp packs the point's candidates into `indices` and empties their slots.
  __device__ __forceinline__ void collect(unsigned* slots, int point, unsigned salt) {
    unsigned found[CANDIDATES / 32];
#pragma unroll
    for (int i = 0; i < CANDIDATES / 32; i++) {
      found[i] = slots[i * 32 + threadIdx.x];
      slots[i * 32 + threadIdx.x] = NO_CANDIDATE;
    }
    int packed = 0;
#pragma unroll
    for (unsigned is_old = 0; is_old < 2; is_old++) {
#pragma unroll
      for (int i = 0; i < CANDIDATES / 32; i++) {
        const bool taken = found[i] != NO_CANDIDATE && found[i] / OLD_CANDIDATE == is_old;
        const unsigned votes = __ballot_sync(ALL_LANES, taken);
        if (taken)
          indices[packed + lanes_before(votes)] = scramble(found[i] & ~OLD_CANDIDATE, point, salt);
        packed += __popc(votes);
      }
      if (threadIdx.x == 0) (is_old ? total : new_count) = packed;
    }
  }

  __device__ __forceinline__ void offer(int to, int from, float distance, Key* inboxes) const {
    if (distance < radii[to] && !is_listed(filters[to], hashes[from]))
      propose(inboxes, indices[to], distance, indices[from], hashes[from]);
  }
};

// The local join of one point per block: every pair of its candidates with a new member.
// `order` puts nearby points next to each other, so that their vectors are found in the L2 cache.
// check: gpu_topics.clustering.neighbors.cuda.checks:check_descent
extern "C" __global__ void __launch_bounds__(JOIN_THREADS)
    join(const __half* vectors, const float* biases, int dimension, const int* order, unsigned salt,
         const float* radii, const unsigned* filters, unsigned* candidates, Key* inboxes) {
  __shared__ Join shared;
  __half(*chunk)[Loader::STRIDE] = (__half(*)[Loader::STRIDE])shared.chunk;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const long long point = order[blockIdx.x];

  if (warp == 0) shared.collect(candidates + point * CANDIDATES, point, salt);
  __syncthreads();
  const int new_count = shared.new_count, total = shared.total;
  if (new_count == 0) return;

  if (threadIdx.x < total) {
    const long long index = shared.indices[threadIdx.x];
    shared.vectors[threadIdx.x] = vectors + index * dimension;
    shared.biases[threadIdx.x] = biases[index];
    shared.radii[threadIdx.x] = radii[index];
    shared.hashes[threadIdx.x] = random_bits(salt, index);
  } else if (threadIdx.x < CANDIDATES) {
    shared.vectors[threadIdx.x] = nullptr;
  }
#pragma unroll
  for (int pass = 0; pass < CANDIDATES * FILTER_WORDS / JOIN_THREADS; pass++) {
    const int row = (pass * JOIN_THREADS + threadIdx.x) / FILTER_WORDS, word = lane % FILTER_WORDS;
    if (row < total)
      shared.filters[row][word] = filters[(long long)shared.indices[row] * FILTER_WORDS + word];
  }
  __syncthreads();

  const int own = warp * TILE;
  int partners[TURNS];  // the first candidate of each partner tile, or -1 if there is no work
  ProductTile products[TURNS];
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    const int partner = (warp + turn) % JOIN_WARPS * TILE;
    const bool is_repeat = turn == TURNS - 1 && partner < own;
    const bool has_work = min(own, partner) < new_count && max(own, partner) < total;
    partners[turn] = has_work && !is_repeat ? partner : -1;
    wmma::fill_fragment(products[turn], 0.f);
  }

  Loader().sweep(shared.vectors, dimension, chunk, [&](int step) {
    if (own >= total) return;
    RowTile rows;
    wmma::load_matrix_sync(rows, &chunk[own][step], Loader::STRIDE);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      if (partners[turn] < 0) continue;
      ColumnTile columns;
      wmma::load_matrix_sync(columns, &chunk[partners[turn]][step], Loader::STRIDE);
      wmma::mma_sync(products[turn], rows, columns, products[turn]);
    }
  });

#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    if (partners[turn] < 0) continue;
    wmma::store_matrix_sync(shared.products[warp][0], products[turn], PRODUCT_STRIDE,
                            wmma::mem_row_major);
    __syncwarp();
    const int column = lane % TILE, b = partners[turn] + column;
    for (int row = lane / TILE; row < TILE; row += 2) {
      const int a = own + row;
      if (min(a, b) >= new_count || max(a, b) >= total || (turn == 0 && a >= b)) continue;
      const float distance =
          pair_distance(shared.biases[a], shared.biases[b], shared.products[warp][row][column]);
      shared.offer(a, b, distance, inboxes);
      shared.offer(b, a, distance, inboxes);
    }
    __syncwarp();
  }
}
