// The common part of the stand-ins for CUDA. What they declare is defined in runtime/cuda.cpp.
#pragma once
#include <cuda_runtime_api.h>

#include "kj/checks.h"

namespace kj::cuda {

void check(cudaError_t, Place);
const char* blas_status_name(int status);
int8_t current_device();

}  // namespace kj::cuda
