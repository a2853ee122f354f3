// Stands in for torch/types.h. One namespace serves for three; coverage.py holds a file to the names that each really has.
#pragma once
#include <c10/macros/Macros.h>

#include "kj/checks.h"
#include "kj/dispatch.h"
#include "kj/tensor.h"

namespace c10 { using namespace kj; }
namespace at { using namespace kj; }
namespace torch { using namespace at; }
namespace kj::cuda {}
namespace c10::cuda { using namespace kj::cuda; }

// at::tensor is another function, which is not offered.
namespace torch {
inline kj::Tensor tensor(const kj::Literal& values, const kj::TensorOptions& options = {}) {
  return kj::from_literal(values, options);
}
}  // namespace torch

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
