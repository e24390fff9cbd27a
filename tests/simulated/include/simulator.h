// Comes before every kernel's source, as CUDA's own built-ins do.
#pragma once
#include <utility>

#include "collectives.h"
#include "intrinsics.h"

struct __half;

namespace sim {

constexpr int first(int value, int = 0, int = 0) { return value; }

template <class... Parameters, size_t... I>
SIM_INLINE void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<I...>) {
  kernel(*(Parameters*)arguments[I]...);
}
template <class... Parameters> SIM_INLINE void call(void (*kernel)(Parameters...), void** arguments) {
  call(kernel, arguments, std::index_sequence_for<Parameters...>{});
}

// Appends a type as NumPy spells it ("i4", "*f2"); a vector or struct is "V" and its alignment.
template <class T> void describe(char*& text) {
  if constexpr (std::is_pointer_v<T>) {
    *text++ = '*';
    describe<std::remove_cv_t<std::remove_pointer_t<T>>>(text);
  } else if constexpr (std::is_void_v<T>) {
    text += sprintf(text, "V1 ");
  } else {
    const char kind = std::is_same_v<T, bool> ? 'b'
                      : std::is_integral_v<T> ? (std::is_signed_v<T> ? 'i' : 'u')
                      : std::is_floating_point_v<T> || std::is_same_v<T, __half> ? 'f' : 'V';
    text += sprintf(text, "%c%zu ", kind, alignof(T));
  }
}

template <class... Parameters> const char* signature(void (*)(Parameters...)) {
  static char text[8 * sizeof...(Parameters) + 1];
  [[maybe_unused]] char* end = text;
  (describe<Parameters>(end), ...);
  return text;
}

}  // namespace sim

extern "C" unsigned long long take_read_only_loads() { return std::exchange(sim::read_only_loads, 0); }
extern "C" unsigned long long take_tile_products() { return std::exchange(sim::tile_products, 0); }

#define SIM_EXPORT(kernel, max_threads)                                                          \
  extern "C" const char* launch_##kernel(const dim3* shape, void** arguments, unsigned seed) {   \
    return sim::launch([](void** given) { sim::call(kernel, given); }, shape, arguments, seed);  \
  }                                                                                              \
  extern "C" const char* signature_##kernel() { return sim::signature(kernel); }                 \
  extern "C" int max_threads_##kernel() { return max_threads; }
