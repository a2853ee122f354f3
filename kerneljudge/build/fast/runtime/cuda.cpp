#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "kj/context.h"
#include "kj/guard.h"
#include "kj/stream.h"

namespace kj::cuda {

void check(cudaError_t error, Place place) {
  c10::cuda::c10_cuda_check_implementation(error, place.file, place.function, place.line, true);
}

int8_t current_device() { return c10::cuda::current_device(); }
CUDAStream getCurrentCUDAStream(int8_t device) { return {c10::cuda::getCurrentCUDAStream(device).stream()}; }
CUDAStream getDefaultCUDAStream(int8_t device) { return {c10::cuda::getDefaultCUDAStream(device).stream()}; }

const char* blas_status_name(int status) { return at::cuda::blas::_cublasGetErrorEnum(cublasStatus_t(status)); }
cublasContext* getCurrentCUDABlasHandle() { return at::cuda::getCurrentCUDABlasHandle(); }
cublasLtContext* getCurrentCUDABlasLtHandle() { return at::cuda::getCurrentCUDABlasLtHandle(); }
cudaDeviceProp* getCurrentDeviceProperties() { return at::cuda::getCurrentDeviceProperties(); }
cudaDeviceProp* getDeviceProperties(int8_t device) { return at::cuda::getDeviceProperties(device); }

OptionalCUDAGuard::OptionalCUDAGuard(optional<Device> device)
    : real_(device ? new c10::cuda::CUDAGuard(c10::Device(c10::DeviceType(device->type()), device->index())) : nullptr) {}
OptionalCUDAGuard::~OptionalCUDAGuard() { delete static_cast<c10::cuda::CUDAGuard*>(real_); }

}  // namespace kj::cuda
