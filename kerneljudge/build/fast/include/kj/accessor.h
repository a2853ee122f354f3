// Indexing a tensor inside a kernel. This is the only stand-in that becomes device code, so a packed accessor has the
// layout of PyTorch's, and its indexing does the same arithmetic in the same types.
#pragma once
#include "kj/values.h"

#ifdef __CUDACC__
#define KJ_ANYWHERE __host__ __device__
#define KJ_DEVICE __device__
#else
#define KJ_ANYWHERE
#define KJ_DEVICE
#endif

namespace kj {

template <typename T>
struct DefaultPtrTraits {
  using PtrType = T*;
};
#ifdef __CUDACC__
template <typename T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};
#endif

template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits, typename Index = int64_t>
class TensorAccessor {
  using Pointer = typename Traits<T>::PtrType;

 public:
  KJ_ANYWHERE TensorAccessor(Pointer first, const Index* sizes, const Index* strides)
      : first_(first), sizes_(sizes), strides_(strides) {}
  KJ_ANYWHERE Index size(Index dimension) const { return sizes_[dimension]; }
  KJ_ANYWHERE Index stride(Index dimension) const { return strides_[dimension]; }
  KJ_ANYWHERE Pointer data() const { return first_; }

  using Inner = TensorAccessor<T, N - 1, Traits, Index>;
  KJ_ANYWHERE std::conditional_t<N == 1, T&, Inner> operator[](Index i) {
    if constexpr (N == 1) return first_[strides_[0] * i];
    else return Inner(first_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }
  KJ_ANYWHERE std::conditional_t<N == 1, const T&, const Inner> operator[](Index i) const {
    if constexpr (N == 1) return first_[strides_[0] * i];
    else return Inner(first_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }

 private:
  Pointer first_;
  const Index *sizes_, *strides_;
};

template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits, typename Index = int64_t>
class GenericPackedTensorAccessor {
  using Pointer = typename Traits<T>::PtrType;

 public:
  GenericPackedTensorAccessor(Pointer first, const int64_t* sizes, const int64_t* strides) : first_(first) {
    for (size_t i = 0; i < N; ++i) sizes_[i] = sizes[i], strides_[i] = strides[i];
  }
  KJ_ANYWHERE Index size(Index dimension) const { return sizes_[dimension]; }
  KJ_ANYWHERE Index stride(Index dimension) const { return strides_[dimension]; }
  KJ_ANYWHERE Pointer data() const { return first_; }

  using Inner = TensorAccessor<T, N - 1, Traits, Index>;
  KJ_DEVICE std::conditional_t<N == 1, T&, Inner> operator[](Index i) {
    if constexpr (N == 1) return first_[strides_[0] * i];
    else return Inner(first_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }
  KJ_DEVICE std::conditional_t<N == 1, const T&, const Inner> operator[](Index i) const {
    if constexpr (N == 1) return first_[strides_[0] * i];
    else return Inner(first_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }

 private:
  Pointer first_;
  Index sizes_[N], strides_[N];
};

template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits, typename Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

}  // namespace kj
