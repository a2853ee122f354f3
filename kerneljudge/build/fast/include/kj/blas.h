// Stands in for ATen/cuda/Exceptions.h, which also brings in cuBLAS.
#pragma once
#include "kj/exceptions.h"
#ifdef KJ_CUBLAS
#include <cublas_v2.h>
#endif

#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define TORCH_CUDABLAS_CHECK(call)                                                              \
  do {                                                                                          \
    const cublasStatus_t kj_status = call;                                                      \
    TORCH_CHECK(kj_status == CUBLAS_STATUS_SUCCESS, "CUDA error: ",                             \
                ::kj::cuda::blas_status_name(kj_status), " when calling `" #call "`");          \
  } while (0)
