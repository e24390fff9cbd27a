// The two searches behind the mutual-reachability spanning tree, over the kd-tree of
// gpu_topics/clustering/cluster/kdtree.py. A thread takes one point. Points go by their position in the tree,
// so a warp holds one leaf and its threads walk much the same path. Distances are squared.
// variants: DIM=1
// variants: DIM=64
// variants: DIM=384

#ifndef DIM
#define DIM 5
#endif

constexpr int LEAF = 32;
constexpr int BLOCK = 128;
constexpr int STACK = 32;  // one pending node for each level
// Unrolled loops keep the query in registers. A wider one lives in local memory.
constexpr int AXES_UNROLLED = DIM <= 64 ? DIM : 4;

// Both distances round alike, so a box never seems farther than a point inside it.
struct Query {
  const float* leaves;  // (used leaves, DIM, LEAF)
  const float* boxes;   // (2 * width, 2, DIM)
  float own[DIM];

  __device__ __forceinline__ Query(const float* leaves, const float* boxes, int point)
      : leaves(leaves), boxes(boxes) {
#pragma unroll AXES_UNROLLED
    for (int axis = 0; axis < DIM; axis++) own[axis] = coordinates(point)[axis * LEAF];
  }

  __device__ __forceinline__ const float* coordinates(unsigned point) const {
    return leaves + (long long)(point / LEAF) * (DIM * LEAF) + point % LEAF;
  }

  __device__ __forceinline__ float to_point(int point) const {
    const float* other = coordinates(point);
    float total = 0.f;
#pragma unroll AXES_UNROLLED
    for (int axis = 0; axis < DIM; axis++) {
      const float gap = own[axis] - __ldg(other + axis * LEAF);
      total = fmaf(gap, gap, total);
    }
    return total;
  }

  __device__ __forceinline__ float to_box(int node) const {
    const float* box = boxes + (long long)node * (2 * DIM);
    float total = 0.f;
#pragma unroll AXES_UNROLLED
    for (int axis = 0; axis < DIM; axis++) {
      const float nearest = fminf(fmaxf(own[axis], __ldg(box + axis)), __ldg(box + DIM + axis));
      const float gap = own[axis] - nearest;
      total = fmaf(gap, gap, total);
    }
    return total;
  }
};

// Depth first: the child with the lower bound first, the left one on a tie.
// The inner loop runs until the thread has a leaf, so that a warp scans its leaves in step.
template <class Bound, class Prunes, class Scan>
__device__ __forceinline__ void walk(int width, Bound bound_of, Prunes prunes, Scan scan) {
  int nodes[STACK];
  float bounds[STACK];
  int pending = 0, node = 1;
  float bound = 0.f;
  while (true) {
    while (true) {
      if (node == 0 || prunes(node, bound)) {
        if (pending == 0) return;
        pending--;
        node = nodes[pending];
        bound = bounds[pending];
        continue;
      }
      if (node >= width) break;
      const float left = bound_of(2 * node), right = bound_of(2 * node + 1);
      node = 2 * node + (right < left);
      bound = fminf(left, right);
      nodes[pending] = node ^ 1;
      bounds[pending++] = fmaxf(left, right);
    }
    scan((node - width) * LEAF);
    node = 0;
  }
}

// The distance to the k-th nearest point, counting itself, for `batch` points from `start`.
// heaps: (k, batch), filled with infinity. Each column is a max-heap of the least distances so far.
// check: gpu_topics.clustering.cluster.checks:check_core
extern "C" __global__ void __launch_bounds__(BLOCK)
    find_core(const float* leaves, const float* boxes, int count, int width, int start, int batch,
              int k, float* heaps, float* core) {
  const int column = blockIdx.x * BLOCK + threadIdx.x;
  if (column >= batch) return;
  const int point = start + column;
  const Query query(leaves, boxes, point);
  const auto heap = [&](int slot) -> float& { return heaps[(long long)slot * batch + column]; };
  float top = heap(0);

  const auto replace_top = [&](float distance) {
    int slot = 0;
    for (int child = 1; child < k; slot = child, child = 2 * child + 1) {
      const float left = heap(child), right = child + 1 < k ? heap(child + 1) : 0.f;
      if (fmaxf(left, right) <= distance) break;
      heap(slot) = fmaxf(left, right);
      child += right > left;
    }
    heap(slot) = distance;
    top = heap(0);
  };
  walk(
      width, [&](int node) { return query.to_box(node); },
      [&](int, float bound) { return bound >= top; },
      [&](int first) {
        for (int other = first; other < min(first + LEAF, count); other++) {
          const float distance = query.to_point(other);
          if (distance < top) replace_top(distance);
        }
      });
  core[point] = top;
}

// Each point's lightest edge out of its component, unless `limit` shows that the component has a
// lighter one. `Round` in gpu_topics/clustering/cluster/boruvka.py describes the arrays. Timing decides which
// of the losing points finish their search, but never which edge wins.
// check: gpu_topics.clustering.cluster.checks:check_edges
extern "C" __global__ void __launch_bounds__(BLOCK)
    find_edges(const float* leaves, const float* boxes, const int* __restrict__ spans, int count,
               int width, const float* __restrict__ core, const float* __restrict__ node_core,
               const int* __restrict__ component, const int* __restrict__ node_component,
               float* limit, int* target, float* weight) {
  const int point = blockIdx.x * BLOCK + threadIdx.x;
  if (point >= count) return;
  const int own = component[point];
  const volatile float* shared_limit = limit + own;  // volatile reads past the L1 cache
  const float least = weight[point];
  float best = *shared_limit;
  if (target[point] >= 0 || least > best) return;
  const Query query(leaves, boxes, point);
  int found = count;

  walk(
      width, [&](int node) { return fmaxf(fmaxf(query.to_box(node), node_core[node]), least); },
      [&](int node, float bound) {
        // On a tie only a lower position can win. This keeps duplicates from being quadratic.
        return bound > best || (bound == best && spans[2 * node] >= found) ||
               node_component[node] == own;
      },
      [&](int first) {
        for (int other = first; other < min(first + LEAF, count); other++) {
          const float reach = fmaxf(fmaxf(query.to_point(other), core[other]), least);
          if ((reach < best || (reach == best && other < found)) && component[other] != own) {
            best = reach;
            found = other;
          }
        }
        const float lightest = *shared_limit;
        if (best < lightest) {
          atomicMin((int*)(limit + own), __float_as_int(best));  // ordered as the floats are
        } else if (best > lightest) {
          best = lightest;
          found = count;
        }
      });
  weight[point] = fmaxf(best, least);  // the limit may have sunk below this point's own bound
  if (found < count) target[point] = found;
}
