// Tensor-core products of half inputs. Each lane owns 2 rows by 4 columns of the result, which is
// NOT the hardware's layout, and loads all the inputs that those need. So only a store makes lanes
// meet: shared memory written before a load, or overwritten after it, needs a barrier of its own.
#pragma once
#include "cuda_fp16.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace detail {
typedef float Floats __attribute__((vector_size(32)));
typedef short Halves __attribute__((vector_size(16)));
typedef int Order __attribute__((vector_size(32)));

template <int N> SIM_INLINE unsigned first_row() { return unsigned(sim::running->lane) / (N / 4) * 2; }
template <int N> SIM_INLINE unsigned first_column() { return unsigned(sim::running->lane) % (N / 4) * 4; }

template <int N> SIM_INLINE size_t offset(int element, size_t stride, layout_t layout) {
  const size_t row = first_row<N>() + element / 4, column = first_column<N>() + element % 4;
  return layout == mem_row_major ? row * stride + column : column * stride + row;
}

template <class T> SIM_INLINE void check(const T* tile, unsigned stride, int line) {
  sim::require((size_t)tile % 32 == 0, "wmma pointer is not 32-byte aligned", line);
  sim::require(stride * sizeof(T) % 16 == 0, "wmma stride is not a multiple of 16 bytes", line);
}

// Sums of adjacent pairs within each half of a and b.
SIM_INLINE Floats fold(Floats a, Floats b) {
  return __builtin_shuffle(a, b, Order{0, 2, 8, 10, 4, 6, 12, 14}) +
         __builtin_shuffle(a, b, Order{1, 3, 9, 11, 5, 7, 13, 15});
}
}  // namespace detail

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
  static_assert(M * N == 256 && K == 16 && std::is_same_v<T, half>);
  static constexpr int VECTORS = std::is_same_v<Use, matrix_a> ? 2 : 4;
  detail::Floats vectors[VECTORS][2];  // this lane's rows of A or columns of B
};

template <int M, int N, int K, class T> struct fragment<accumulator, M, N, K, T, void> {
  static constexpr int num_elements = 8;
  T x[num_elements];
};

template <int M, int N, int K, class T, class Value>
SIM_INLINE void fill_fragment(fragment<accumulator, M, N, K, T>& sums, Value value) {
  for (T& sum : sums.x) sum = value;
}

template <class Use, int M, int N, int K, class Layout>
SIM_INLINE void load_matrix_sync(fragment<Use, M, N, K, half, Layout>& part, const half* tile, unsigned stride, SIM_LINE) {
  detail::check(tile, stride, line);
  constexpr bool is_a = std::is_same_v<Use, matrix_a>;
  const size_t first = is_a ? detail::first_row<N>() : detail::first_column<N>();
#pragma GCC unroll 8
  for (int i = 0; i < 2 * part.VECTORS; i++) {
    const size_t vector = first + i / 2, k = i % 2 * 8;
    detail::Halves halves;
    if constexpr (is_a == std::is_same_v<Layout, row_major>)
      halves = *(const detail::Halves*)(tile + vector * stride + k);
    else
      for (int j = 0; j < 8; j++) halves[j] = __half_as_short(tile[(k + j) * stride + vector]);
    part.vectors[i / 2][i % 2] = __builtin_ia32_vcvtph2ps256(halves);
  }
}

template <int M, int N, int K, class T>
SIM_INLINE void load_matrix_sync(fragment<accumulator, M, N, K, T>& sums, const T* tile, unsigned stride, layout_t layout, SIM_LINE) {
  detail::check(tile, stride, line);
  for (int i = 0; i < 8; i++) sums.x[i] = tile[detail::offset<N>(i, stride, layout)];
}

template <int M, int N, int K, class T>
SIM_INLINE void store_matrix_sync(T* tile, const fragment<accumulator, M, N, K, T>& sums, unsigned stride, layout_t layout, SIM_LINE) {
  detail::check(tile, stride, line);
  sim::require(sim::running->warp->alive == ~0u, "wmma needs all 32 lanes of the warp", line);
  __syncwarp(~0u, line);
  for (int i = 0; i < 8; i++) tile[detail::offset<N>(i, stride, layout)] = sums.x[i];
}

template <int M, int N, int K, class A, class B>
SIM_INLINE void mma_sync(fragment<accumulator, M, N, K, float>& result, const A& a, const B& b,
                         const fragment<accumulator, M, N, K, float>& start) {
  using namespace detail;
  sim::tile_products += sim::running->lane == 0;
  const auto products = [&](int row, int column) {
    return a.vectors[row][0] * b.vectors[column][0] + a.vectors[row][1] * b.vectors[column][1];
  };
  const Floats top = fold(fold(products(0, 0), products(0, 1)), fold(products(0, 2), products(0, 3)));
  const Floats bottom = fold(fold(products(1, 0), products(1, 1)), fold(products(1, 2), products(1, 3)));
  Floats sums;
  memcpy(&sums, start.x, sizeof sums);
  sums += __builtin_shuffle(top, bottom, Order{0, 1, 2, 3, 8, 9, 10, 11}) +
          __builtin_shuffle(top, bottom, Order{4, 5, 6, 7, 12, 13, 14, 15});
  memcpy(result.x, &sums, sizeof sums);
}

}  // namespace nvcuda::wmma
