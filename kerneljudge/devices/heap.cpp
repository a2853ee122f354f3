// Serves PyTorch's allocations from the arena, so that outputs already lie where the referee can read them.
// What does not fit goes to the usual allocator, and the player copies such an output in.
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <dlfcn.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

namespace {

constexpr size_t kAlignment = 512;

// First fit, so that each round gets the same addresses, whose pages are already mapped.
class Heap {
 public:
  void open(char* start, size_t size) { free_[start] = size; }

  void* allocate(size_t size) {
    size = (size + kAlignment - 1) / kAlignment * kAlignment;
    std::lock_guard<std::mutex> hold(mutex_);
    for (auto [start, length] : free_) {
      if (length < size) continue;
      free_.erase(start);
      if (length > size) free_[start + size] = length - size;
      used_[start] = size;
      return start;
    }
    return nullptr;
  }

  // False if the block is not from this heap.
  bool release(void* block) {
    std::lock_guard<std::mutex> hold(mutex_);
    auto node = used_.extract(static_cast<char*>(block));
    if (node.empty()) return false;
    auto freed = free_.insert(std::move(node)).position;
    join_next(freed);
    if (freed != free_.begin()) join_next(std::prev(freed));
    return true;
  }

 private:
  using Blocks = std::map<char*, size_t>;

  void join_next(Blocks::iterator block) {
    auto next = std::next(block);
    if (next == free_.end() || block->first + block->second != next->first) return;
    block->second += next->second;
    free_.erase(next);
  }

  std::mutex mutex_;
  Blocks free_, used_;
};

Heap heap;

struct CpuAllocator final : c10::Allocator {
  std::atomic<bool> from_heap{false};
  static inline std::atomic<long long> held{0}, peak{0};  // outside the heap, as in the warm-up

  static void release(void* block) {
    if (heap.release(block)) return;
    held -= malloc_usable_size(block);
    c10::free_cpu(block);
  }
  c10::DataPtr allocate(size_t size) override {
    void* block = from_heap && size ? heap.allocate(size) : nullptr;
    if (!block) {
      block = c10::alloc_cpu(size);
      peak = std::max(peak.load(), held += malloc_usable_size(block));
    }
    return {block, block, &release, c10::Device(c10::DeviceType::CPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, size_t size) const override { default_copy_data(to, from, size); }
} cpu_allocator;

template <typename Function>
Function* cuda_driver(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

}  // namespace

extern "C" {

void heap_open(char* start, size_t size) { heap.open(start, size); }

void heap_serve_cpu(int active) {
  c10::SetCPUAllocator(&cpu_allocator, UINT8_MAX);
  cpu_allocator.from_heap = active;
}

// The most that was held since the last call, beyond what was held then.
long long heap_cpu_peak() {
  static long long before = 0;
  long long now = CpuAllocator::held;
  return CpuAllocator::peak.exchange(now) - std::exchange(before, now);
}

void* heap_cuda_allocate(size_t size, int, void*) {
  void* block = heap.allocate(size);
  if (!block && cuda_driver<int(void**, size_t)>("cuMemAlloc_v2")(&block, size) != 0) return nullptr;
  return block;
}

void heap_cuda_free(void* block, size_t, int, void*) {
  if (!heap.release(block)) cuda_driver<int(void*)>("cuMemFree_v2")(block);
}
}
