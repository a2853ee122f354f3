// The small types that PyTorch's functions take. What is declared and not defined here is in runtime/tensor.cpp.
#pragma once
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "kj/used.h"  // written for each build: further standard headers, and the KJ_ switches

// These are PyTorch's own types. kj/used.h includes the header of each one that the file may use.
namespace c10 {
struct Half;
struct BFloat16;
struct Float8_e4m3fn;
struct Float8_e5m2;
}  // namespace c10

#define KJ_EACH_NARROW_FLOAT(DO) \
  DO(c10::Half, Half) DO(c10::BFloat16, BFloat16) DO(c10::Float8_e4m3fn, Float8_e4m3fn) DO(c10::Float8_e5m2, Float8_e5m2)
// PyTorch's `item` takes these types, and its `data_ptr` also takes the wider unsigned ones.
#define KJ_EACH_ITEM(DO)                                                                         \
  DO(bool, Bool) DO(int8_t, Char) DO(uint8_t, Byte) DO(int16_t, Short) DO(int32_t, Int)          \
  DO(int64_t, Long) DO(float, Float) DO(double, Double) KJ_EACH_NARROW_FLOAT(DO)
#define KJ_EACH_ELEMENT(DO) KJ_EACH_ITEM(DO) DO(uint16_t, UInt16) DO(uint32_t, UInt32) DO(uint64_t, UInt64)

namespace kj {

using std::nullopt;
using std::optional;

enum class ScalarType : int8_t {
  Byte, Char, Short, Int, Long, Half, Float, Double, Bool = 11, BFloat16 = 15,
  Float8_e5m2 = 23, Float8_e4m3fn, UInt16 = 27, UInt32, UInt64
};
using Dtype = ScalarType;
constexpr auto kByte = ScalarType::Byte, kUInt8 = kByte, kChar = ScalarType::Char, kInt8 = kChar;
constexpr auto kShort = ScalarType::Short, kInt16 = kShort, kInt = ScalarType::Int, kInt32 = kInt, kI32 = kInt;
constexpr auto kLong = ScalarType::Long, kInt64 = kLong, kI64 = kLong, kBool = ScalarType::Bool;
constexpr auto kHalf = ScalarType::Half, kFloat16 = kHalf, kF16 = kHalf, kBFloat16 = ScalarType::BFloat16;
constexpr auto kFloat = ScalarType::Float, kFloat32 = kFloat, kF32 = kFloat;
constexpr auto kDouble = ScalarType::Double, kFloat64 = kDouble, kF64 = kDouble;
constexpr auto kFloat8_e4m3fn = ScalarType::Float8_e4m3fn, kFloat8_e5m2 = ScalarType::Float8_e5m2;
constexpr auto kUInt16 = ScalarType::UInt16, kUInt32 = ScalarType::UInt32, kUInt64 = ScalarType::UInt64;
constexpr auto kU8 = kByte, kI8 = kChar, kI16 = kShort;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
enum class DeviceType : int8_t { CPU, CUDA };
constexpr auto kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;

class Device {
 public:
  Device(DeviceType type, int8_t index = -1);
  DeviceType type() const { return type_; }
  int8_t index() const { return index_; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_cpu() const { return type_ == kCPU; }
  bool operator==(const Device& other) const { return type_ == other.type_ && index_ == other.index_; }
  bool operator!=(const Device& other) const { return !(*this == other); }

 private:
  DeviceType type_;
  int8_t index_;
};

struct TypeMeta {
  ScalarType toScalarType() const { return kj_type; }
  ScalarType kj_type;
};
inline bool operator==(TypeMeta a, TypeMeta b) { return a.kj_type == b.kj_type; }
inline bool operator==(TypeMeta a, ScalarType b) { return a.kj_type == b; }
inline bool operator==(ScalarType a, TypeMeta b) { return a == b.kj_type; }
inline bool operator!=(TypeMeta a, TypeMeta b) { return a.kj_type != b.kj_type; }
inline bool operator!=(TypeMeta a, ScalarType b) { return a.kj_type != b; }
inline bool operator!=(ScalarType a, TypeMeta b) { return a != b.kj_type; }

class TensorOptions {
 public:
  TensorOptions();
  TensorOptions(ScalarType);
  TensorOptions(TypeMeta);
  TensorOptions(Device);
  TensorOptions(DeviceType);
  TensorOptions dtype(ScalarType) const;
  TensorOptions dtype(TypeMeta type) const { return dtype(type.kj_type); }
  TensorOptions device(Device) const;
  TensorOptions device(DeviceType type, int8_t index) const { return device(Device(type, index)); }
  TensorOptions memory_format(MemoryFormat) const;
  TensorOptions requires_grad(bool) const;
  TypeMeta dtype() const;
  Device device() const;

 private:
  alignas(8) char real_[16];
};
inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(TypeMeta type) { return type; }
inline TensorOptions device(Device place) { return place; }

// What Tensor::type() returns.
struct TypeProperties {
  ScalarType scalarType() const { return kj_type; }
  bool is_cuda() const { return kj_is_cuda; }
  ScalarType kj_type;
  bool kj_is_cuda;
};

struct Scalar {
  Scalar() : Scalar(0) {}
  template <typename T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>  // and not a pointer
  Scalar(T value) : kj_type(kBool), kj_whole(value) {}
  Scalar(int value) : kj_type(kLong), kj_whole(value) {}
  Scalar(long value) : kj_type(kLong), kj_whole(value) {}
  Scalar(float value) : kj_type(kDouble), kj_real(value) {}
  Scalar(double value) : kj_type(kDouble), kj_real(value) {}
#define KJ_OR_IS(Narrow, Type) || std::is_same_v<T, Narrow>
  template <typename T, std::enable_if_t<false KJ_EACH_NARROW_FLOAT(KJ_OR_IS), long> = 0>
  Scalar(T value) : Scalar(float(value)) {}
#undef KJ_OR_IS
  ScalarType kj_type;
  int64_t kj_whole = 0;
  double kj_real = 0;
};

struct Text {
  Text(const char* text) : kj_text(text) {}
  const char* kj_text;
};

// For a dimension's name and a generator, in the overloads that are deleted. No argument converts to it.
class kj_Unoffered {
  explicit kj_Unoffered(kj_Unoffered*, kj_Unoffered*, kj_Unoffered*);
};

// Each throws what PyTorch's ArrayRef of `count` items would for the slice.
void kj_check_slice(size_t count, size_t start);
void kj_check_slice(size_t count, size_t start, size_t length);

template <typename T>
class ArrayRef {
 public:
  ArrayRef() = default;
  ArrayRef(const T& one) : items_(&one), count_(1) {}
  ArrayRef(const T* items, size_t count) : items_(items), count_(count) {}
  ArrayRef(const std::initializer_list<T>& items) : count_(items.size()) { items_ = items.begin(); }
  template <size_t N>
  ArrayRef(const T (&items)[N]) : items_(items), count_(N) {}
#ifdef KJ_VECTOR
  ArrayRef(const std::vector<T>& items) : items_(items.data()), count_(items.size()) {}
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
#endif
  const T* data() const { return items_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + count_; }
  size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  const T& operator[](size_t index) const { return items_[index]; }
  ArrayRef slice(size_t start) const { return kj_check_slice(count_, start), ArrayRef(items_ + start, count_ - start); }
  ArrayRef slice(size_t start, size_t length) const {
    return kj_check_slice(count_, start, length), ArrayRef(items_ + start, length);
  }

 private:
  const T* items_ = nullptr;
  size_t count_ = 0;
};
using IntArrayRef = ArrayRef<int64_t>;

template <typename T>
bool operator==(ArrayRef<T> a, ArrayRef<T> b) {
  bool same = a.size() == b.size();
  for (size_t i = 0; same && i < a.size(); ++i) same = a[i] == b[i];
  return same;
}
template <typename T>
bool operator!=(ArrayRef<T> a, ArrayRef<T> b) {
  return !(a == b);
}

struct OptionalIntArrayRef {
  OptionalIntArrayRef(std::nullopt_t) {}
  OptionalIntArrayRef(const int64_t& one) : kj_items(one) {}
  OptionalIntArrayRef(IntArrayRef items) : kj_items(items) {}
  // PyTorch takes `{}` for no value, and `{1, 2}` for a list.
  OptionalIntArrayRef() = default;
  OptionalIntArrayRef(const std::initializer_list<int64_t>& items) : kj_items(IntArrayRef(items)) {}
#ifdef KJ_VECTOR
  OptionalIntArrayRef(const std::vector<int64_t>& items) : kj_items(IntArrayRef(items)) {}
#endif
  optional<IntArrayRef> kj_items;
};

}  // namespace kj
