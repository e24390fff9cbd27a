// The E-step of pLSA and of LDA's variational Bayes, with the M-step's sums. A warp takes a document.
//
// A sweep turns the document's topic counts into weights, shares each term's count out among the
// topics in proportion to weight * table[term], and adds the shares up as the new counts. Shares
// live in registers only. The models differ in the weights alone: count / length, or
// exp(digamma(count + prior)).
//
// A group of lanes holds one row of topics, four adjacent ones at a time, so a warp works on up to
// four terms at once and a likelihood costs three shuffles.
// variants: TOPICS=8 VARIATIONAL=0
// variants: TOPICS=1024 VARIATIONAL=0
// variants: TOPICS=1024
#ifndef TOPICS
#define TOPICS 104  // padded to a multiple of 8; the padding's columns of the table are 0
#endif
#ifndef VARIATIONAL
#define VARIATIONAL 1
#endif

constexpr unsigned WARP = 0xffffffffu;
constexpr int WARPS = 4;
constexpr int QUADS = TOPICS / 4;
constexpr int GROUP = TOPICS <= 128 ? 8 : TOPICS <= 256 ? 16 : 32;
constexpr int OWN = 4 * ((QUADS + GROUP - 1) / GROUP);  // topics in each lane
// The updates multiply, so a topic at zero could never return. Floors also keep likelihoods above 0.
constexpr float LEAST_SHARE = 1e-9f;
constexpr float LEAST_WEIGHT = 1e-14f;     // of the row's largest
constexpr float NEGLIGIBLE_COUNT = 1e-7f;  // its two terms of the bound cancel

// Lanes from `FIRST` to `LAST` apart all get the same sum, bit for bit.
template <int FIRST, int LAST, class T>
__device__ __forceinline__ T sum_lanes(T value) {
#pragma unroll
  for (int flip = FIRST; flip < LAST; flip *= 2) value += __shfl_xor_sync(WARP, value, flip);
  return value;
}

// Which four topics a lane holds from its value `at` on.
__device__ __forceinline__ int quad_at(int at) { return at / 4 * GROUP + threadIdx.x % GROUP; }

__device__ __forceinline__ float4 load_quad(const float4* row, int at) {
  return quad_at(at) < QUADS ? row[quad_at(at)] : make_float4(0.f, 0.f, 0.f, 0.f);
}

__device__ __forceinline__ void load_row(const float4* row, float (&values)[OWN]) {
#pragma unroll
  for (int at = 0; at < OWN; at += 4) {
    const float4 quad = load_quad(row, at);
    values[at] = quad.x, values[at + 1] = quad.y, values[at + 2] = quad.z, values[at + 3] = quad.w;
  }
}

__device__ __forceinline__ void store_row(float4* row, const float (&values)[OWN]) {
#pragma unroll
  for (int at = 0; at < OWN; at += 4)
    if (threadIdx.x < GROUP && quad_at(at) < QUADS)
      row[quad_at(at)] = make_float4(values[at], values[at + 1], values[at + 2], values[at + 3]);
}

// exp(digamma(x)) is factor * exp(-exponent): a series at x + 4, and four steps of the recurrence.
__device__ __forceinline__ float exp_digamma(float x, float& exponent) {
  const float z = x + 3.5f, product = x * (x + 3.f);
  const float inverse = __fdividef(1.f, z), square = inverse * inverse;
  exponent = (2.f * x + 3.f) * (__fdividef(1.f, product) + __fdividef(1.f, product + 2.f));
  return z + inverse * (1.f / 24 + square * (-37.f / 5760 + square * (10313.f / 2903040)));
}

// Sets the weights from the counts, and returns the sum of those.
__device__ __forceinline__ float weigh(const float (&count)[OWN], const float4* priors,
                                       float (&weight)[OWN]) {
  float length = 0.f;
#pragma unroll
  for (int at = 0; at < OWN; at++) length += count[at];
  length = sum_lanes<1, GROUP>(length);
  if (!VARIATIONAL) {
    const float scale = 1.f / fmaxf(length, 1e-30f);
#pragma unroll
    for (int at = 0; at < OWN; at++) weight[at] = fmaxf(count[at] * scale, LEAST_SHARE);
    return length;
  }
  // Relative to the largest, since all of a short document's weights can underflow.
  load_row(priors, weight);
  float peak = 0.f, peak_exponent, exponent;
#pragma unroll
  for (int at = 0; at < OWN; at++) peak = fmaxf(peak, weight[at] += count[at]);
#pragma unroll
  for (int flip = 1; flip < GROUP; flip *= 2) peak = fmaxf(peak, __shfl_xor_sync(WARP, peak, flip));
  const float scale = 1.f / exp_digamma(peak, peak_exponent);
#pragma unroll
  for (int at = 0; at < OWN; at++) {
    const float factor = exp_digamma(weight[at], exponent);
    weight[at] = fmaxf(factor * scale * __expf(fminf(peak_exponent - exponent, 0.f)), LEAST_WEIGHT);
  }
  return length;
}

__device__ __noinline__ float bound_term(float count, float prior, float weight) {
  return lgammaf(prior + count) - lgammaf(prior) - count * logf(weight);
}

// term_counts takes shares in fixed point, `unit` for a count of 1, since integer sums do not depend
// on their order. Its rows are (4, QUADS), so that a group's atomics are adjacent. A unit of 0
// leaves it alone.
// check: gpu_topics.models.classic.checks:check_e_step
extern "C" __global__ void __launch_bounds__(32 * WARPS)
    e_step(const long long* __restrict__ indptr, const int* __restrict__ indices,
           const float* __restrict__ counts, long long rows, const float4* __restrict__ table,
           const float4* __restrict__ priors, int sweeps, float tolerance, float unit,
           float4* topic_counts, float4* weights, double* scores, unsigned long long* term_counts) {
  const long long row = (long long)blockIdx.x * WARPS + threadIdx.y;
  if (row >= rows) return;
  const long long start = indptr[row];
  const int size = indptr[row + 1] - start;
  float count[OWN], weight[OWN], sum[OWN], value[OWN];
  load_row(topic_counts + row * QUADS, count);
  double score = 0;
  bool is_settled = size == 0;

  for (int sweep = 1;; sweep++) {
    const bool is_last = is_settled || sweep >= sweeps;
    const float length = weigh(count, priors, weight);
    if (VARIATIONAL && is_last && threadIdx.x < GROUP) {
      load_row(priors, value);
#pragma unroll
      for (int at = 0; at < OWN; at++)
        if (count[at] > NEGLIGIBLE_COUNT) score += bound_term(count[at], value[at], weight[at]);
    }
    if (size == 0) break;

#pragma unroll
    for (int at = 0; at < OWN; at++) sum[at] = 0.f;
    for (int first = 0; first < size; first += 32 / GROUP) {
      // Past the end, a group repeats the last term with a count of 0: every lane must shuffle.
      const int entry = first + threadIdx.x / GROUP;
      const long long term = indices[start + min(entry, size - 1)];
      const float times = entry < size ? counts[start + entry] : 0.f;
      load_row(table + term * QUADS, value);
      float likelihood = 0.f;
#pragma unroll
      for (int at = 0; at < OWN; at++) likelihood += weight[at] * value[at];
      likelihood = sum_lanes<1, GROUP>(likelihood);
      const float ratio = __fdividef(times, likelihood);
#pragma unroll
      for (int at = 0; at < OWN; at++) sum[at] += ratio * value[at];
      if (!is_last) continue;
      if (threadIdx.x % GROUP == 0) score += times * logf(likelihood);
#pragma unroll
      for (int at = 0; at < OWN; at++) {
        const float share = ratio * value[at] * weight[at] * unit;
        if (share > 0.5f)  // spares the atomics of the topics that a document or a term lacks
          atomicAdd(term_counts + term * TOPICS + at % 4 * QUADS + quad_at(at),
                    (unsigned long long)__float2ll_rn(share));
      }
    }

    float change = 0.f;
#pragma unroll
    for (int at = 0; at < OWN; at++) {
      const float updated = sum_lanes<GROUP, 32>(sum[at]) * weight[at];
      change += fabsf(updated - count[at]);
      count[at] = updated;
    }
    if (is_last) break;
    is_settled = sum_lanes<1, GROUP>(change) < tolerance * length;
  }

  score = sum_lanes<1, 32>(score);
  store_row(topic_counts + row * QUADS, count);
  store_row(weights + row * QUADS, weight);
  if (threadIdx.x == 0) scores[row] = score;
}
