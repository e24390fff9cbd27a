// A point's neighbours as a sorted list of 64-bit keys: distance, then index, then the "old" flag.
// Comparing keys as integers orders by distance and gives ties to the lower index.
#ifndef GPU_TOPICS_NEIGHBOR_LIST_CUH
#define GPU_TOPICS_NEIGHBOR_LIST_CUH

typedef unsigned long long Key;
constexpr Key NO_KEY = ~0ull;
constexpr Key OLD = 1;  // the entry has taken part in a local join
constexpr unsigned ALL_LANES = ~0u;
constexpr unsigned SIGN = 0x80000000u;

__device__ __forceinline__ float infinity() { return __uint_as_float(0x7f800000u); }

__device__ __forceinline__ Key make_key(float distance, int index) {
  const unsigned bits = __float_as_uint(distance);
  return Key(bits & SIGN ? ~bits : bits | SIGN) << 32 | unsigned(index) << 1;
}

__device__ __forceinline__ int key_index(Key key) { return unsigned(key) >> 1; }

__device__ __forceinline__ float key_distance(Key key) {
  const unsigned bits = key >> 32;
  return key == NO_KEY ? infinity() : __uint_as_float(bits & SIGN ? bits ^ SIGN : ~bits);
}

// With a bias of |x|^2 / 2 this is half the squared distance, which is 1 - cos for unit vectors.
// With a bias of 0 it ranks by inner product.
__device__ __forceinline__ float pair_distance(float bias_a, float bias_b, float product) {
  return (bias_a + bias_b) - product;
}

// A warp merges one key per lane into a sorted list of `length` <= LONGEST keys in shared memory.
// Each key counts those ahead of it, so all move at once. A key that is listed already is dropped.
// `offers` is the warp's scratch space for 32 keys. BY_INDEX is for a list that another kernel
// has worked on, where a listed point may have the other flag or a distance that rounds otherwise.
template <int LONGEST, bool BY_INDEX = false>
__device__ __forceinline__ void merge_keys(Key* list, int length, Key key, Key* offers) {
  constexpr int PER_LANE = (LONGEST + 31) / 32;
  const int lane = threadIdx.x % 32;
  int place = 0;
  bool accepted = key < list[length - 1];
  if (accepted) {
    for (int end = length - 1; place < end;) {
      const int middle = (place + end) / 2;
      if (list[middle] < key) place = middle + 1;
      else end = middle;
    }
    accepted = list[place] != key;
    for (int entry = 0; BY_INDEX && entry < length; entry++)
      accepted &= key_index(list[entry]) != key_index(key);
  }
  unsigned remaining = __ballot_sync(ALL_LANES, accepted);
  if (!remaining) return;

  offers[lane] = key;
  Key held[PER_LANE];
  int held_place[PER_LANE];
#pragma unroll
  for (int i = 0; i < PER_LANE; i++) {
    held_place[i] = i * 32 + lane;
    held[i] = held_place[i] < length ? list[held_place[i]] : NO_KEY;
  }
  __syncwarp();
  for (; remaining; remaining &= remaining - 1) {
    const Key offer = offers[__ffs(remaining) - 1];
    place += offer < key;
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) held_place[i] += offer < held[i];
  }
  if (accepted && place < length) list[place] = key;
#pragma unroll
  for (int i = 0; i < PER_LANE; i++)
    if (held_place[i] < length) list[held_place[i]] = held[i];
  __syncwarp();
}

#endif
