// What the checking and dispatching macros of kj/types.h call. Each failure throws PyTorch's own exception.
#pragma once
#include "kj/values.h"

namespace kj {

class Message {
 public:
  Message();
  Message(const Message&) = delete;
  ~Message();
  void add(const char*), add(char), add(int), add(unsigned), add(long), add(unsigned long), add(double);
  void add(IntArrayRef), add(ScalarType), add(TypeMeta), add(Device);
  void add(bool value) { add(int(value)); }
  void add(float value) { add(double(value)); }
  void add(signed char value) { add(char(value)); }
#ifdef KJ_STRING
  void add(const std::string& text) { add(text.c_str()); }
#endif
  template <typename T>
  void add(const T*) = delete;  // would print as a bool
  void* kj_stream;
  bool kj_is_given = false;
};

struct Place {
  const char *function, *file;
  uint32_t line;
};
enum class Failed { Check, Assertion };
[[noreturn]] void raise_failure(Failed, Place, const char* condition, const Message&);
[[noreturn]] void raise_not_implemented(const char* name, ScalarType);

template <typename... Parts>
[[noreturn]] void fail(Failed kind, Place place, const char* condition, const Parts&... parts) {
  Message message;
  message.kj_is_given = sizeof...(parts) > 0;
  (message.add(parts), ...);
  raise_failure(kind, place, condition, message);
}

inline ScalarType dispatch_type(ScalarType type) { return type; }
#ifdef KJ_DISPATCH_ON_TYPE
inline ScalarType dispatch_type(TypeProperties type) { return type.kj_type; }
#endif

}  // namespace kj
