from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void twice_kernel(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

torch::Tensor twice(torch::Tensor x) {
  twice_kernel<<<x.numel() / 256, 256>>>(x.data_ptr<float>());
  return x;
}
"""
kernels = load_inline("doubling", "torch::Tensor twice(torch::Tensor x);", CUDA, functions="twice")


def ModelNew(x):
    return kernels.twice(x)
