// Stands in for pybind11. A function is handed to the runtime library as a pointer and a converter for each type.
#pragma once
#include "kj/tensor.h"

namespace kj {

struct Converter;
template <typename T>
const Converter& converter() = delete;
#define KJ_CONVERTS(...) \
  template <>            \
  const Converter& converter<__VA_ARGS__>();
#include "kj/convertible.inc"
#undef KJ_CONVERTS

void* to_python(const Converter&, const void* value);

struct Function {
  void (*target)();
  void* (*call)(void (*target)(), void** arguments);
  bool translates_errors;
};

template <typename Result, typename... Parameters>
struct Signature {
  using Target = Result (*)(Parameters...);

  template <size_t... I>
  static void* unpack(Target target, void** arguments, std::index_sequence<I...>) {
    if constexpr (std::is_void_v<Result>) {
      target(static_cast<Parameters&&>(*static_cast<std::decay_t<Parameters>*>(arguments[I]))...);
      return to_python(converter<void>(), nullptr);
    } else {
      const auto& result = target(static_cast<Parameters&&>(*static_cast<std::decay_t<Parameters>*>(arguments[I]))...);
      return to_python(converter<std::decay_t<Result>>(), &result);
    }
  }
  static void* call(void (*target)(), void** arguments) {
    return unpack(reinterpret_cast<Target>(target), arguments, std::index_sequence_for<Parameters...>());
  }

  Target target;
  bool translates_errors;
};

template <typename Result, typename... Parameters>
Signature<Result, Parameters...> wrap_pybind_function(Result (&target)(Parameters...)) {
  return {target, true};
}

struct Module {
  template <typename Result, typename... Parameters>
  Module& def(const char* name, Signature<Result, Parameters...> function, const char* doc = nullptr) {
    const Function erased{reinterpret_cast<void (*)()>(function.target), function.call, function.translates_errors};
    add(name, doc, erased, converter<std::decay_t<Result>>(), {&converter<std::decay_t<Parameters>>()...});
    return *this;
  }
  template <typename Result, typename... Parameters>
  Module& def(const char* name, Result (*target)(Parameters...), const char* doc = nullptr) {
    return def(name, Signature<Result, Parameters...>{target, false}, doc);
  }
  void add(const char* name, const char* doc, Function, const Converter& result, std::initializer_list<const Converter*>);
  void* kj_module;
};

void* make_module(const char* name, void (*define)(Module&));

}  // namespace kj
