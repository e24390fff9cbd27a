// Kernels that exercise the simulator itself. With fault 0 each is right, on a real GPU too.
#include <cuda_fp16.h>
#include <math_constants.h>
#include <mma.h>
using namespace nvcuda;

extern "C" __global__ void collectives(int* results) {
  const int t = threadIdx.x;
  results += t * 10;
  results[0] = __shfl_sync(~0u, t, 3, 8);
  results[1] = __shfl_down_sync(~0u, t, 2);
  results[2] = __shfl_up_sync(~0u, t, 2, 16);
  results[3] = __shfl_xor_sync(~0u, (long long)t << 32, 5) >> 32;
  results[4] = __ballot_sync(~0u, t % 32 < 3);
  results[5] = __match_any_sync(~0u, t / 4) >> (t & 28);
  results[6] = t % 32 < 16 ? __shfl_sync(0xffffu, t, 1) : __shfl_sync(0xffff0000u, t, 17);
  results[7] = __syncthreads_count(t % 3 == 0);
  results[8] = __syncthreads_or(t == 40);
  results[9] = __syncthreads_and(t != 40);
}

extern "C" __global__ void bits(const unsigned* x, unsigned* results) {
  const unsigned value = x[threadIdx.x];
  const half2 pair = __hmul2(__floats2half2_rn(value % 8, 2.f), __float2half2_rn(3.f));
  results += threadIdx.x * 6;
  results[0] = __clz(value);
  results[1] = __brev(value);
  results[2] = __umulhi(value, value);
  results[3] = __fns(value, 0, 2);
  results[4] = fminf(CUDART_NAN_F, fmaxf(__low2float(pair), -CUDART_INF_F));
  results[5] = __ffsll((long long)value << 7);
}

// c += a @ b, with b stored by rows and again by columns.
extern "C" __global__ void product(const half* a, const half* b, const half* b_by_columns, float* c) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right_again;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::load_matrix_sync(sums, c, 16, wmma::mem_row_major);
  wmma::load_matrix_sync(left, a, 16);
  wmma::load_matrix_sync(right, b, 16);
  wmma::load_matrix_sync(right_again, b_by_columns, 16);
  for (int i = 0; i < sums.num_elements; i++) sums.x[i] *= 2;
  wmma::mma_sync(sums, left, right, sums);
  wmma::mma_sync(sums, left, right_again, sums);
  for (int i = 0; i < sums.num_elements; i++) sums.x[i] /= 2;
  wmma::store_matrix_sync(c, sums, 16, wmma::mem_col_major);
}

extern "C" __global__ void tickets(unsigned long long* next, int* taken) {
  taken[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(next, 1ull);
}

enum Fault { NONE, NO_BARRIER, SKIPPED_BARRIER, OTHER_BARRIER, BAD_MASK, PAST_END, BEFORE_START,
             WILD_INDEX, READ_PAST_END, SHARED_PAST_END };

extern "C" __global__ void __launch_bounds__(64) reverse(int* values, int fault) {
  __shared__ int kept[64];
  const int t = threadIdx.x;
  kept[t + (fault == SHARED_PAST_END)] = values[t + (fault == READ_PAST_END)];
  if (fault == SKIPPED_BARRIER && t >= 48) return;
  if (fault == BAD_MASK && t < 16) __syncwarp();
  if (fault == OTHER_BARRIER && t < 32)
    __syncthreads();
  else if (fault != NO_BARRIER)
    __syncthreads();
  values[t + (fault == PAST_END) - (fault == BEFORE_START)] = kept[63 - t];
  if (fault == WILD_INDEX) values[1ll << 60 | t] = 0;
}
