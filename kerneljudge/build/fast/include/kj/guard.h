// Stands in for c10/cuda/CUDAGuard.h.
#pragma once
#include "kj/cuda.h"

namespace kj::cuda {

class OptionalCUDAGuard {
 public:
  explicit OptionalCUDAGuard(optional<Device>);
  OptionalCUDAGuard(const OptionalCUDAGuard&) = delete;
  ~OptionalCUDAGuard();

 private:
  void* real_;
};

struct CUDAGuard : private OptionalCUDAGuard {
  explicit CUDAGuard(Device device) : OptionalCUDAGuard(device) {}
  explicit CUDAGuard(int8_t index) : CUDAGuard(Device(kCUDA, index)) {}
};

}  // namespace kj::cuda
