// Stands in for ATen/cuda/CUDAContext.h.
#pragma once
#include "kj/cuda.h"

struct cublasContext;
struct cublasLtContext;

namespace kj::cuda {

cublasContext* getCurrentCUDABlasHandle();
cublasLtContext* getCurrentCUDABlasLtHandle();
cudaDeviceProp* getCurrentDeviceProperties();
cudaDeviceProp* getDeviceProperties(int8_t device);

}  // namespace kj::cuda
