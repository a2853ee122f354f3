// An opaque tensor. Its one member is PyTorch's own, so the runtime library takes either class for the other.
#pragma once
#include "kj/accessor.h"

namespace kj {

class Tensor;
using TensorList = ArrayRef<Tensor>;

// Deleted for any other type, so that its use is an error here and the stock build takes over.
template <typename T>
T* typed_data(const Tensor&) = delete;
template <typename T>
T typed_item(const Tensor&) = delete;
#define KJ_DECLARE(T, Type) template <> T* typed_data<T>(const Tensor&);
KJ_EACH_ELEMENT(KJ_DECLARE)
#undef KJ_DECLARE
#define KJ_DECLARE(T, Type) template <> T typed_item<T>(const Tensor&);
KJ_EACH_ITEM(KJ_DECLARE)
#undef KJ_DECLARE

// One of the indexes of Tensor::index. A boolean, a slice or a tensor means something else there.
struct Subscript {
  Subscript(int value) : kj_value(value) {}
  Subscript(int64_t value) : kj_value(value) {}
  template <typename T>
  Subscript(T) = delete;
  int64_t kj_value;
};

class Tensor {
 public:
  Tensor();
  Tensor(const Tensor&);
  explicit Tensor(decltype(nullptr)) = delete;  // PyTorch's takes a pointer, which makes `{0}` ambiguous
  ~Tensor();
  Tensor& operator=(const Tensor&) &;
  Tensor& operator=(const Tensor&) &&;  // assigning to a temporary, such as x[0], sets its elements
  Tensor& operator=(const Scalar&) &&;

  bool defined() const;
  bool is_cuda() const;
  bool is_cpu() const;
  bool is_floating_point() const;
  bool is_contiguous(MemoryFormat = MemoryFormat::Contiguous) const;
  int64_t dim() const;
  int64_t ndimension() const { return dim(); }
  int64_t numel() const;
  int64_t size(int64_t) const;
  int64_t stride(int64_t) const;
  int64_t element_size() const;
  size_t nbytes() const;
  int8_t get_device() const;
  IntArrayRef sizes() const;
  IntArrayRef strides() const;
  ScalarType scalar_type() const;
  TypeMeta dtype() const { return {scalar_type()}; }
  TypeProperties type() const { return {scalar_type(), is_cuda()}; }
  Device device() const;
  TensorOptions options() const;
  Tensor contiguous(MemoryFormat = MemoryFormat::Contiguous) const;

  void* data_ptr() const;
  template <typename T>
  T* data_ptr() const { return typed_data<T>(*this); }
  template <typename T>
  T* mutable_data_ptr() const { return typed_data<T>(*this); }
  template <typename T>
  const T* const_data_ptr() const { return typed_data<T>(*this); }
#ifdef KJ_TYPED_DATA
  template <typename T>
  T* data() const { return typed_data<T>(*this); }
#endif
  template <typename T>
  T item() const { return typed_item<T>(*this); }

  // Each refuses a temporary, as PyTorch's does.
#define KJ_ACCESSOR(name, is_32_bit, ...)                             \
  __VA_ARGS__ name() const& {                                         \
    static_assert(N >= 1 && N <= 8);                                  \
    check_accessor(N, is_32_bit);                                     \
    return {typed_data<T>(*this), sizes().data(), strides().data()};  \
  }
#define KJ_PACKED template <typename T, size_t N, template <typename> class Traits = DefaultPtrTraits
  template <typename T, size_t N> KJ_ACCESSOR(accessor, false, TensorAccessor<T, N>)
  template <typename T, size_t N> void accessor() && = delete;
  KJ_PACKED> KJ_ACCESSOR(packed_accessor32, true, PackedTensorAccessor32<T, N, Traits>)
  KJ_PACKED> void packed_accessor32() && = delete;
  KJ_PACKED> KJ_ACCESSOR(packed_accessor64, false, PackedTensorAccessor64<T, N, Traits>)
  KJ_PACKED> void packed_accessor64() && = delete;
#ifdef KJ_PACKED_ACCESSOR
  KJ_PACKED, typename Index = int64_t> KJ_ACCESSOR(packed_accessor, false, PackedTensorAccessor<T, N, Traits, Index>)
  KJ_PACKED, typename Index = int64_t> void packed_accessor() && = delete;
#endif
#undef KJ_PACKED
#undef KJ_ACCESSOR

  Tensor operator-() const;
  Tensor operator[](int64_t) const;
  Tensor index(std::initializer_list<Subscript>) const;

#include "kj/methods.inc"  // written for each build, from the installed PyTorch's own declarations

 private:
  void check_accessor(size_t dimensions, bool is_32_bit) const;
  void* real_;
};

#define KJ_EACH_OPERATOR(DO) DO(+, +=) DO(-, -=) DO(*, *=) DO(/, /=)
#define KJ_DECLARE(plain, in_place)                     \
  Tensor operator plain(const Tensor&, const Tensor&);  \
  Tensor operator plain(const Tensor&, const Scalar&);  \
  Tensor operator plain(const Scalar&, const Tensor&);  \
  Tensor& operator in_place(Tensor&, const Tensor&);    \
  Tensor& operator in_place(Tensor&, const Scalar&);
KJ_EACH_OPERATOR(KJ_DECLARE)
#undef KJ_DECLARE

optional<Device> device_of(const Tensor&);

// What torch::tensor takes: one number, or a flat list of numbers of one type.
struct Literal {
  template <typename T>
  static constexpr ScalarType kj_type_of = std::is_same_v<T, int>     ? kInt
                                           : std::is_same_v<T, long>  ? kLong
                                           : std::is_same_v<T, float> ? kFloat
                                           : std::is_same_v<T, double> ? kDouble : kBool;
#define KJ_IF_NUMBER template <typename T, std::enable_if_t<kj_type_of<T> != kBool, int> = 0>
  KJ_IF_NUMBER Literal(const T& one) : kj_type(kj_type_of<T>), kj_first(&one), kj_count(-1) {}
  KJ_IF_NUMBER Literal(const std::initializer_list<T>& all) : Literal(ArrayRef<T>(all)) {}
  KJ_IF_NUMBER Literal(ArrayRef<T> all) : kj_type(kj_type_of<T>), kj_first(all.data()), kj_count(all.size()) {}
#ifdef KJ_VECTOR
  KJ_IF_NUMBER Literal(const std::vector<T>& all) : Literal(ArrayRef<T>(all)) {}
#endif
#undef KJ_IF_NUMBER
  // In PyTorch, braces round anything else add a dimension.
  template <typename T, std::enable_if_t<kj_type_of<T> == kBool, long> = 0>
  Literal(std::initializer_list<T>) = delete;
  ScalarType kj_type;
  const void* kj_first;
  int64_t kj_count;  // -1 for a number that is not in a list
};
Tensor from_literal(const Literal&, const TensorOptions&);

#include "kj/functions.inc"

}  // namespace kj
