from torch.utils.cpp_extension import load_inline

kernels = load_inline("doubling", "torch::Tensor twice(torch::Tensor x) { return x + x; }", functions="twice")


def ModelNew(x):
    return kernels.twice(x)
