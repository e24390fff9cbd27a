// One epoch of UMAP's layout. A thread gathers the forces on its own point from the last epoch's
// layout and takes an Adam step into the next: no atomics, and the same work in every thread.
// variants: DIM=1
// variants: DIM=2
// variants: DIM=64
// variants: DIM=100
#include "random.cuh"

#ifndef DIM
#define DIM 5
#endif

// As in gpu_topics/clustering/reduce/epoch.py.
constexpr int GROUP = 128;
constexpr int POSITIVES = 8;
constexpr int NEGATIVES = 16;
constexpr float MOMENTUM_DECAY = 0.8f;
constexpr float VARIANCE_DECAY = 0.99f;
constexpr float SOFTENING = 0.01f;
constexpr float TINY = 1e-12f;

// Unrolled loops keep a point in registers. A wider one lives in local memory.
constexpr int AXES_UNROLLED = DIM <= 64 ? DIM : 4;
constexpr int SAMPLES_UNROLLED = DIM <= 8 ? 4 : 1;  // several gathers in flight

template <bool ATTRACTS>
__device__ __forceinline__ void add_force(const float (&own)[DIM], const float* other, float a,
                                          float b, float repulsion, float (&force)[DIM]) {
  float squared = TINY;
#pragma unroll AXES_UNROLLED
  for (int axis = 0; axis < DIM; axis++) {
    const float delta = own[axis] - other[axis];
    squared += delta * delta;
  }
  const float odds = a * __powf(squared, b);
  const float scale = ATTRACTS ? __fdividef(-odds, squared * (1.f + odds))
                               : __fdividef(repulsion, (SOFTENING + squared) * (1.f + odds));
#pragma unroll AXES_UNROLLED
  for (int axis = 0; axis < DIM; axis++) force[axis] += scale * (own[axis] - other[axis]);
}

// layout, moved: (count, DIM), so that a gather reads one or two sectors.
// neighbors: (POSITIVES, count) and moments: (2, DIM, count), so that warps read whole lines.
// check: gpu_topics.clustering.reduce.checks:check_epoch
extern "C" __global__ void __launch_bounds__(GROUP)
    umap_epoch(const float* __restrict__ layout, const int* __restrict__ neighbors,
               float* __restrict__ moments, float* __restrict__ moved, int count, float a, float b,
               float repulsion, float step, unsigned key) {
  const long long point = (long long)blockIdx.x * GROUP + threadIdx.x;
  if (point >= count) return;
  float own[DIM], force[DIM];
#pragma unroll AXES_UNROLLED
  for (int axis = 0; axis < DIM; axis++) {
    own[axis] = layout[point * DIM + axis];
    force[axis] = 0.f;
  }

#pragma unroll SAMPLES_UNROLLED
  for (int sample = 0; sample < POSITIVES; sample++) {
    const long long other = neighbors[(long long)sample * count + point];
    add_force<true>(own, layout + other * DIM, a, b, repulsion, force);
  }
  // The block shares its negative samples, so each is one broadcast load and no gather.
  const unsigned group_key = random_bits(key, blockIdx.x);
#pragma unroll SAMPLES_UNROLLED
  for (int sample = 0; sample < NEGATIVES; sample++) {
    const long long other = random_below(random_bits(group_key, sample), count);
    add_force<false>(own, layout + other * DIM, a, b, repulsion, force);
  }

  // Adam divides by the force's own size, so however strong it is, no point flies off.
  float* momenta = moments + point;
  float* variances = momenta + (long long)DIM * count;
#pragma unroll AXES_UNROLLED
  for (int axis = 0; axis < DIM; axis++, momenta += count, variances += count) {
    const float pull = force[axis];
    const float momentum = *momenta + (1.f - MOMENTUM_DECAY) * (pull - *momenta);
    const float variance = *variances + (1.f - VARIANCE_DECAY) * (pull * pull - *variances);
    *momenta = momentum;
    *variances = variance;
    moved[point * DIM + axis] = own[axis] + step * momentum * rsqrtf(variance + TINY);
  }
}
