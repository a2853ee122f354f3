// Stands in for torch/types.h. One namespace serves for three; coverage.py holds a file to the names that each really has.
#pragma once
#include "kj/checks.h"
#include "kj/tensor.h"

namespace c10 { using namespace kj; }
namespace at { using namespace kj; }
namespace torch { using namespace kj; }

// A bare `if`, as PyTorch's are, so that the same files compile with and without a semicolon after it.
#define KJ_REQUIRE(kind, condition, ...)                                                            \
  if (!(condition)) {                                                                               \
    ::kj::fail(::kj::Failed::kind, {__func__, __FILE__, __LINE__}, #condition, ##__VA_ARGS__);      \
  }
#define TORCH_CHECK(condition, ...) KJ_REQUIRE(Check, condition, ##__VA_ARGS__)
#define TORCH_INTERNAL_ASSERT(condition, ...) KJ_REQUIRE(Assertion, condition, ##__VA_ARGS__)
#define AT_ASSERT(...) do { TORCH_INTERNAL_ASSERT(__VA_ARGS__) } while (false)
#define AT_ASSERTM(condition, ...) do { TORCH_INTERNAL_ASSERT(condition, __VA_ARGS__) } while (false)
#define AT_ERROR(...) do { TORCH_CHECK(false, __VA_ARGS__) } while (false)

#define KJ_CASE(Type, T, ...)                \
  case ::kj::ScalarType::Type: {             \
    using scalar_t [[maybe_unused]] = T;     \
    return __VA_ARGS__();                    \
  }
#define KJ_FLOATING(...) KJ_CASE(Double, double, __VA_ARGS__) KJ_CASE(Float, float, __VA_ARGS__)
#define KJ_INTEGRAL(...)                                                                               \
  KJ_CASE(Byte, uint8_t, __VA_ARGS__) KJ_CASE(Char, int8_t, __VA_ARGS__) KJ_CASE(Int, int, __VA_ARGS__) \
  KJ_CASE(Long, int64_t, __VA_ARGS__) KJ_CASE(Short, int16_t, __VA_ARGS__)
#define KJ_DISPATCH(type, name, ...)                              \
  [&] {                                                           \
    constexpr const char* kj_name = name;                         \
    switch (const auto kj_type = ::kj::dispatch_type(type)) {     \
      __VA_ARGS__                                                 \
      default: ::kj::raise_not_implemented(kj_name, kj_type);     \
    }                                                             \
  }()
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) KJ_DISPATCH(type, name, KJ_FLOATING(__VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) KJ_DISPATCH(type, name, KJ_INTEGRAL(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(type, name, ...) KJ_DISPATCH(type, name, KJ_INTEGRAL(__VA_ARGS__) KJ_FLOATING(__VA_ARGS__))
