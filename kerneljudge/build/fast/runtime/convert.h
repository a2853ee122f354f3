// Between the stand-ins and PyTorch's own types: `real` goes one way and `fast` the other.
#pragma once
#include <torch/types.h>

#include <cstring>

#include "kj/checks.h"
#include "kj/tensor.h"

namespace kj {

static_assert(sizeof(Tensor) == sizeof(at::Tensor));
static_assert(sizeof(TensorOptions) >= sizeof(at::TensorOptions) && std::is_trivially_copyable_v<at::TensorOptions>);
static_assert(int(kCUDA) == int(at::kCUDA) && int(MemoryFormat::ChannelsLast) == int(at::MemoryFormat::ChannelsLast));

inline const at::Tensor& real(const Tensor& tensor) { return reinterpret_cast<const at::Tensor&>(tensor); }
inline at::Tensor& real(Tensor& tensor) { return reinterpret_cast<at::Tensor&>(tensor); }
inline at::TensorList real(TensorList list) { return {reinterpret_cast<const at::Tensor*>(list.data()), list.size()}; }
inline at::IntArrayRef real(IntArrayRef list) { return {list.data(), list.size()}; }
inline at::ScalarType real(ScalarType type) { return at::ScalarType(type); }
inline at::MemoryFormat real(MemoryFormat format) { return at::MemoryFormat(format); }
inline at::Device real(Device device) { return {at::DeviceType(device.type()), device.index()}; }
inline std::string_view real(Text text) { return text.kj_text; }
inline at::TensorOptions real(const TensorOptions& options) { return reinterpret_cast<const at::TensorOptions&>(options); }
inline at::Scalar real(const Scalar& scalar) {
  if (scalar.kj_type == kDouble) return scalar.kj_real;
  return scalar.kj_type == kBool ? at::Scalar(scalar.kj_whole != 0) : at::Scalar(scalar.kj_whole);
}
inline at::OptionalIntArrayRef real(const OptionalIntArrayRef& list) {
  return list.kj_items ? at::OptionalIntArrayRef(real(*list.kj_items)) : at::OptionalIntArrayRef();
}
template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
T real(T number) {
  return number;
}
template <typename T>
auto real(const optional<T>& value) -> optional<std::decay_t<decltype(real(*value))>> {
  if (value) return real(*value);
  return nullopt;
}

inline Tensor& fast(at::Tensor& tensor) { return reinterpret_cast<Tensor&>(tensor); }
inline Tensor fast(at::Tensor&& tensor) { return fast(tensor); }
inline IntArrayRef fast(at::IntArrayRef list) { return {list.data(), list.size()}; }
inline ScalarType fast(at::ScalarType type) { return ScalarType(type); }
inline Device fast(at::Device device) { return {DeviceType(device.type()), device.index()}; }
inline std::vector<Tensor> fast(std::vector<at::Tensor>&& list) {
  std::vector<Tensor> converted;
  for (auto& tensor : list) converted.push_back(fast(tensor));
  return converted;
}
template <typename... Tensors>
auto fast(std::tuple<Tensors...>&& tensors) {
  return std::apply([](auto&... each) { return std::make_tuple(fast(each)...); }, tensors);
}

}  // namespace kj
