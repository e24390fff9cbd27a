// Barriers, shuffles, votes and atomics.
#pragma once
#include <type_traits>

#include "scheduler.h"

namespace sim {

template <class T> SIM_INLINE Bits to_bits(T value) {
  static_assert(sizeof(T) <= 8 && (std::is_arithmetic_v<T> || sizeof(T) <= 4), "CUDA cannot shuffle this type");
  Bits bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

static void exchange_values(Warp& warp, unsigned group) {
  for (int lane = 0; lane < 32; lane++)
    if (group >> lane & 1) {
      const int source = warp.source[lane];
      warp.received[lane] = group >> source & 1 ? warp.sent[source] : POISON;
    }
}

static void exchange_votes(Warp& warp, unsigned group) {
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= unsigned(warp.sent[lane]) % 2 << lane;
  for (int lane = 0; lane < 32; lane++)
    if (group >> lane & 1) warp.received[lane] = votes & group;
}

static void exchange_matches(Warp& warp, unsigned group) {
  for (int lane = 0; lane < 32; lane++)
    if (group >> lane & 1) {
      unsigned equal = 0;
      for (int other = 0; other < 32; other++) equal |= unsigned(warp.sent[other] == warp.sent[lane]) << other;
      warp.received[lane] = equal & group;
    }
}

template <class T> SIM_INLINE T shuffle(unsigned mask, T value, int source, int line) {
  running->warp->source[running->lane] = source;
  const Bits bits = meet(mask, line, exchange_values, to_bits(value));
  memcpy((void*)&value, &bits, sizeof value);
  return value;
}

// Now and then another thread gets in first, so that sequences of atomics interleave.
template <class T, class Update> SIM_INLINE T atomic(T* address, Update update) {
  if (random_below(16) == 0) yield();
  const T old = *address;
  *address = update(old);
  return old;
}

template <class T> using Same = std::common_type_t<T>;  // keeps an argument out of type deduction

}  // namespace sim

SIM_INLINE void __syncthreads(SIM_LINE) { sim::barrier(false, line); }
SIM_INLINE int __syncthreads_count(int vote, SIM_LINE) { return sim::barrier(vote, line); }
SIM_INLINE int __syncthreads_or(int vote, SIM_LINE) { return sim::barrier(vote, line) != 0; }
SIM_INLINE int __syncthreads_and(int vote, SIM_LINE) { return sim::barrier(!vote, line) == 0; }
SIM_INLINE void __syncwarp(unsigned mask = ~0u, SIM_LINE) { sim::meet(mask, line); }
inline void __threadfence() {}
inline void __threadfence_block() {}
// CUDA promises no convergence, so the caller alone is a legal answer, and the harshest.
inline unsigned __activemask() { return sim::running->bit; }

template <class T> SIM_INLINE T __shfl_sync(unsigned mask, T value, int source, int width = 32, SIM_LINE) {
  return sim::shuffle(mask, value, (sim::running->lane & -width) | (source & (width - 1)), line);
}
template <class T> SIM_INLINE T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, SIM_LINE) {
  const unsigned lane = sim::running->lane;
  return sim::shuffle(mask, value, lane % width + delta < unsigned(width) ? lane + delta : lane, line);
}
template <class T> SIM_INLINE T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, SIM_LINE) {
  const unsigned lane = sim::running->lane;
  return sim::shuffle(mask, value, lane % width >= delta ? lane - delta : lane, line);
}
template <class T> SIM_INLINE T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32, SIM_LINE) {
  const int lane = sim::running->lane;
  return sim::shuffle(mask, value, (lane ^ flip) < (lane & -width) + width ? lane ^ flip : lane, line);
}
SIM_INLINE unsigned __ballot_sync(unsigned mask, int vote, SIM_LINE) {
  return sim::meet(mask, line, sim::exchange_votes, vote != 0);
}
SIM_INLINE int __any_sync(unsigned mask, int vote, SIM_LINE) { return __ballot_sync(mask, vote, line) != 0; }
SIM_INLINE int __all_sync(unsigned mask, int vote, SIM_LINE) { return __ballot_sync(mask, !vote, line) == 0; }
template <class T> SIM_INLINE unsigned __match_any_sync(unsigned mask, T value, SIM_LINE) {
  return sim::meet(mask, line, sim::exchange_matches, sim::to_bits(value));
}

#define SIM_ATOMIC(name, result)                              \
  template <class T> T name(T* address, sim::Same<T> value) { \
    return sim::atomic(address, [=](T old) { return result; }); \
  }
SIM_ATOMIC(atomicAdd, old + value)
SIM_ATOMIC(atomicSub, old - value)
SIM_ATOMIC(atomicMin, value < old ? value : old)
SIM_ATOMIC(atomicMax, value > old ? value : old)
SIM_ATOMIC(atomicAnd, old & value)
SIM_ATOMIC(atomicOr, old | value)
SIM_ATOMIC(atomicXor, old ^ value)
SIM_ATOMIC(atomicExch, value)
SIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
template <class T> T atomicCAS(T* address, sim::Same<T> expected, sim::Same<T> value) {
  return sim::atomic(address, [=](T old) { return old == expected ? value : old; });
}
