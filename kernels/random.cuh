// Random numbers as a hash of counters: no state, so no dependence on the order of threads.
#ifndef GPU_TOPICS_RANDOM_CUH
#define GPU_TOPICS_RANDOM_CUH

// MurmurHash3's finalizer: every input bit flips every output bit about half the time.
__device__ __forceinline__ unsigned mix_bits(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

// Chain calls for more counters: random_bits(random_bits(seed, epoch), point).
__device__ __forceinline__ unsigned random_bits(unsigned key, unsigned counter) {
  return mix_bits(mix_bits(key + 0x9e3779b9u) ^ counter);
}

// Uniform on [0, bound), by a multiplication: division is slow on a GPU.
__device__ __forceinline__ unsigned random_below(unsigned bits, unsigned bound) {
  return (unsigned long long)bits * bound >> 32;
}

#endif
