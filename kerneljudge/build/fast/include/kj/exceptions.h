// Stands in for c10/cuda/CUDAException.h.
#pragma once
#include "kj/cuda.h"

#define C10_CUDA_CHECK(call) do { ::kj::cuda::check(call, {__func__, __FILE__, __LINE__}); } while (0)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
