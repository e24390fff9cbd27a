// Runs a kernel on one CPU thread: blocks in turn, a block's threads as fibers.
// Blocks, warps and lanes start in a seeded order, and one warp runs as far as it can before the
// next starts. That is the largest skew that a missing barrier allows.
#pragma once
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SIM_INLINE inline __attribute__((always_inline))
#define SIM_OUTLINE static __attribute__((noinline))
#define SIM_LINE int line = __builtin_LINE()

struct dim3 { unsigned x, y, z; };
static dim3 blockIdx, blockDim, gridDim;
#define threadIdx (sim::running->index)
constexpr int warpSize = 32;

namespace sim {

using Bits = unsigned long long;
constexpr Bits POISON = 0x7ff77ff77ff77ff7;  // NaN at every width, and a wild index
constexpr size_t STACK_BYTES = 256 << 10, PAGE_BYTES = 4096;
constexpr int MAX_THREADS = 1024, MAX_SPINS = 1 << 24;

struct Context { void *instruction, *stack, *frame; };
struct Warp;
using Exchange = void (*)(Warp&, unsigned group);  // turns what lanes sent into what they receive

struct Thread {
  Context context;
  Warp* warp;
  dim3 index;
  int lane, line;
  unsigned bit, mask;
  bool started;
  Exchange exchange;
};

struct Warp {
  unsigned alive, ready, yielded, at_barrier, waiting;  // sets of lanes
  Thread* lanes;
  Bits sent[32], received[32];
  int source[32];
};

static Thread threads[MAX_THREADS], *running;
static Warp warps[MAX_THREADS / 32];
static int thread_count, warp_count, warp_order[MAX_THREADS / 32], turn, spins;
static unsigned first_lane;
static bool descending;
static int barrier_line, barrier_votes, barrier_result;
static Context host;
static Bits random_state;
static char error[256];
static Bits read_only_loads, tile_products;  // work, counted here so that no kernel has to
static void (*kernel_body)(void**);
static void** kernel_arguments;

SIM_INLINE unsigned random_below(unsigned bound) {
  random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
  return (random_state >> 32) * bound >> 32;
}

template <class T> void shuffled_range(T* order, unsigned count) {
  for (unsigned i = 0; i < count; i++) {
    order[i] = i;
    const unsigned j = random_below(i + 1);
    order[i] = order[j];
    order[j] = i;
  }
}

// Declaring every register lost lets the compiler save only the live ones.
SIM_INLINE void jump(Context* from, Context* to) {
  asm volatile(
      "lea 1f(%%rip), %%rax; mov %%rax, (%0); mov %%rsp, 8(%0); mov %%rbp, 16(%0);"
      "mov 8(%1), %%rsp; mov 16(%1), %%rbp; jmp *(%1); 1:"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
        "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
        "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
}

SIM_OUTLINE void leave_block() {
  Context abandoned;
  jump(&abandoned, &host);
}

// Ends the launch; never returns.
SIM_OUTLINE void fail(const char* what, int line = 0) {
  char place[32] = "";
  if (line) snprintf(place, sizeof place, "line %d, ", line);
  snprintf(error, sizeof error, "%s (%sblock %u, thread %d)", what, place, blockIdx.x,
           int(running - threads));
  leave_block();
}

SIM_INLINE void require(bool condition, const char* what, int line) {
  if (__builtin_expect(!condition, 0)) fail(what, line);
}

SIM_OUTLINE void release_barrier() {
  bool finished = true, some_returned = false;
  for (int w = 0; w < warp_count; w++) {
    Warp& warp = warps[w];
    if (warp.waiting)
      fail("deadlock: a lane in the mask never arrived", warp.lanes[__builtin_ctz(warp.waiting)].line);
    finished &= !warp.alive;
    some_returned |= __builtin_popcount(warp.alive) < 32 && __builtin_popcount(warp.alive) < thread_count - 32 * w;
    warp.ready = warp.at_barrier;
    warp.at_barrier = 0;
  }
  if (finished) leave_block();
  require(!some_returned, "__syncthreads after part of the block returned", barrier_line);
  barrier_result = barrier_votes;
  barrier_votes = barrier_line = 0;
  shuffled_range(warp_order, warp_count);
  descending = random_below(2);
}

SIM_OUTLINE Warp* next_warp() {
  for (;; release_barrier())
    for (int tried = 0; tried < warp_count; tried++) {
      if (++turn >= warp_count) turn = 0;
      Warp* warp = &warps[warp_order[turn]];
      warp->ready |= warp->yielded;
      warp->yielded = 0;
      if (warp->ready) return warp;
    }
}

SIM_INLINE Thread* next_thread(Warp* warp) {
  if (__builtin_expect(!warp->ready, 0)) warp = next_warp();
  const unsigned ready = warp->ready, rotated = ready >> first_lane | ready << (-first_lane & 31);
  const int lane = ((descending ? 31 - __builtin_clz(rotated) : __builtin_ctz(rotated)) + first_lane) & 31;
  warp->ready = ready ^ 1u << lane;
  return warp->lanes + lane;
}

// Runs other threads until this one is ready again.
SIM_INLINE void suspend() {
  Thread* self = running;
  running = next_thread(self->warp);
  jump(&self->context, &running->context);
}

SIM_OUTLINE void yield() {
  require(++spins < MAX_SPINS, "livelock: a thread spins for ever", 0);
  running->warp->yielded |= running->bit;
  suspend();
}

// Wakes the lanes of `member`'s mask if all of them have arrived or returned.
SIM_OUTLINE void try_release(Thread* member) {
  Warp& warp = *member->warp;
  const unsigned group = member->mask & warp.alive;
  if (group & ~warp.waiting) return;
  for (int lane = 0; lane < 32; lane++) {
    const Thread& other = warp.lanes[lane];
    if (group >> lane & 1 && (other.mask != member->mask || other.exchange != member->exchange)) return;
  }
  if (member->exchange) member->exchange(warp, group);
  warp.waiting &= ~group;
  warp.ready |= group;
}

// A warp-wide operation. The last lane to arrive works for all, so each lane switches once.
SIM_INLINE Bits meet(unsigned mask, int line, Exchange exchange = nullptr, Bits value = 0) {
  Thread* self = running;
  Warp& warp = *self->warp;
  require(mask & self->bit, "the calling lane is not in the mask", line);
  self->mask = mask, self->line = line, self->exchange = exchange;
  warp.sent[self->lane] = value;
  warp.waiting |= self->bit;
  if (__builtin_expect(!(mask & warp.alive & ~warp.waiting), 0)) try_release(self);
  suspend();
  return warp.received[self->lane];
}

SIM_INLINE int barrier(bool vote, int line) {
  require(!barrier_line || barrier_line == line, "threads wait at different __syncthreads", line);
  barrier_line = line;
  barrier_votes += vote;
  running->warp->at_barrier |= running->bit;
  suspend();
  return barrier_result;
}

// A finished thread hands its stack to an unstarted one: a kernel with no barrier never switches.
static void run_threads() {
  do {
    running->started = true;
    kernel_body(kernel_arguments);
    Warp& warp = *running->warp;
    warp.alive &= ~running->bit;
    for (unsigned left = warp.waiting; left; left &= (left - 1) & warp.waiting)
      try_release(warp.lanes + __builtin_ctz(left));
    running = next_thread(&warp);
  } while (!running->started);
  Context abandoned;
  jump(&abandoned, &running->context);
}

static char* stack_top(int thread) {
  static char* tops[MAX_THREADS];
  if (!tops[thread]) {
    char* base = (char*)mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(base, PAGE_BYTES, PROT_NONE);
    // Staggered, or all tops would share one cache set; 8 is the return address of a call.
    tops[thread] = base + STACK_BYTES - thread * 7 % 64 * 64 - 8;
  }
  return tops[thread];
}

#ifdef __SANITIZE_ADDRESS__
#define __shared__ static  // the sanitizer puts red zones round statics, not round thread-locals
static void poison_shared_memory() {}
#else
#define __shared__ static thread_local  // so this library's thread-local block is the shared memory
static void poison_shared_memory() {
  __shared__ volatile Bits anchor;
  static char* start;
  static size_t size;
  anchor = 0;
  if (size_t((char*)&anchor - start) >= size)
    dl_iterate_phdr([](dl_phdr_info* library, size_t, void* inside) {
      for (int i = 0; i < library->dlpi_phnum; i++) {
        const auto& segment = library->dlpi_phdr[i];
        char* block = (char*)library->dlpi_tls_data;
        if (segment.p_type == PT_TLS && size_t((char*)inside - block) < segment.p_memsz)
          start = block, size = segment.p_memsz;
      }
      return 0;
    }, (void*)&anchor);
  for (Bits *word = (Bits*)start, *end = word + size / 8; word < end; word++) *word = POISON;
}
#endif

SIM_OUTLINE void run_block() {
  poison_shared_memory();
  for (int t = 0; t < thread_count; t++) {
    threads[t].context = {(void*)run_threads, stack_top(t), nullptr};
    threads[t].started = false;
  }
  for (int w = 0; w < warp_count; w++) {
    Warp& warp = warps[w];
    const int lanes = thread_count - 32 * w;
    warp.alive = warp.ready = lanes >= 32 ? ~0u : (1u << lanes) - 1;
    warp.yielded = warp.at_barrier = warp.waiting = 0;
    warp.lanes = threads + 32 * w;
  }
  barrier_line = barrier_votes = spins = 0;
  shuffled_range(warp_order, warp_count);
  first_lane = random_below(32), descending = random_below(2);
  running = next_thread(next_warp());
  jump(&host, &running->context);
}

// Within its lifetime a crash is an error of the launch, and denormals are zero as under CuPy.
class DeviceMode {
  static constexpr int SIGNALS[3] = {SIGSEGV, SIGBUS, SIGFPE};
  static constexpr unsigned FLUSH_DENORMALS = 0x8040;
  struct sigaction previous[3];
  const unsigned float_mode = __builtin_ia32_stmxcsr();

 public:
  DeviceMode() {
    struct sigaction action = {};
    action.sa_handler = [](int signal) {
      fail(signal == SIGFPE ? "integer division by zero" : "illegal or misaligned address");
    };
    action.sa_flags = SA_NODEFER | SA_ONSTACK;
    for (int i = 0; i < 3; i++) sigaction(SIGNALS[i], &action, &previous[i]);
    __builtin_ia32_ldmxcsr(float_mode | FLUSH_DENORMALS);
  }
  ~DeviceMode() {
    __builtin_ia32_ldmxcsr(float_mode);
    for (int i = 0; i < 3; i++) sigaction(SIGNALS[i], &previous[i], nullptr);
  }
};

// Returns the error, which is empty if all went well.
static const char* launch(void (*body)(void**), const dim3* shape, void** arguments, unsigned seed) {
  gridDim = shape[0], blockDim = shape[1];
  kernel_body = body, kernel_arguments = arguments, random_state = seed, error[0] = 0;
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  warp_count = (thread_count + 31) / 32;
  for (int t = 0; t < thread_count; t++) {
    Thread& thread = threads[t];
    thread.index = {t % blockDim.x, t / blockDim.x % blockDim.y, t / (blockDim.x * blockDim.y)};
    thread.warp = warps + t / 32, thread.lane = t % 32, thread.bit = 1u << t % 32;
  }
  const unsigned blocks = gridDim.x * gridDim.y * gridDim.z;
  unsigned* order = (unsigned*)malloc(blocks * sizeof(unsigned));
  shuffled_range(order, blocks);
  DeviceMode mode;
  for (unsigned i = 0; i < blocks && !error[0]; i++) {
    const unsigned b = order[i];
    blockIdx = {b % gridDim.x, b / gridDim.x % gridDim.y, b / (gridDim.x * gridDim.y)};
    run_block();
  }
  free(order);
  return error;
}

}  // namespace sim
