// What kj/stream.h, kj/guard.h and kj/exceptions.h declare is defined in runtime/cuda.cpp. This is their common part.
#pragma once
#include <cuda_runtime_api.h>

#include "kj/checks.h"

namespace kj::cuda {

void check(cudaError_t, Place);
int8_t current_device();

}  // namespace kj::cuda
