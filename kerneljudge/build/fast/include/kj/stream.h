// Stands in for c10/cuda/CUDAStream.h.
#pragma once
#include "kj/cuda.h"

namespace kj::cuda {

struct CUDAStream {
  operator cudaStream_t() const { return kj_stream; }
  cudaStream_t stream() const { return kj_stream; }
  cudaStream_t kj_stream;
};
CUDAStream getCurrentCUDAStream(int8_t device = -1);
CUDAStream getDefaultCUDAStream(int8_t device = -1);

}  // namespace kj::cuda
