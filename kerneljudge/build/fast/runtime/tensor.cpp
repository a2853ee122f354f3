// The tensor, its options, and the failures of checks.
#include <sstream>

#include "convert.h"

namespace kj {
namespace {

TensorOptions& assign(TensorOptions& options, at::TensorOptions value) {
  std::memcpy(static_cast<void*>(&options), &value, sizeof value);
  return options;
}
TensorOptions fast(at::TensorOptions value) {
  TensorOptions options;
  return assign(options, value);
}

std::ostringstream& stream(const Message& message) { return *static_cast<std::ostringstream*>(message.kj_stream); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  const size_t at = text.find(from);
  return at == text.npos ? text : text.replace(at, from.size(), to);
}

}  // namespace

Device::Device(DeviceType type, int8_t index) : type_(type), index_(index) {}

void kj_check_slice(size_t count, size_t start) { (void)c10::ArrayRef<char>("", count).slice(start); }
void kj_check_slice(size_t count, size_t start, size_t length) { (void)c10::ArrayRef<char>("", count).slice(start, length); }

TensorOptions::TensorOptions() { assign(*this, {}); }
TensorOptions::TensorOptions(ScalarType type) { assign(*this, real(type)); }
TensorOptions::TensorOptions(TypeMeta type) : TensorOptions(type.kj_type) {}
TensorOptions::TensorOptions(Device device) { assign(*this, real(device)); }
TensorOptions::TensorOptions(DeviceType type) : TensorOptions(Device(type)) {}
TensorOptions TensorOptions::dtype(ScalarType type) const { return fast(real(*this).dtype(real(type))); }
TensorOptions TensorOptions::device(Device device) const { return fast(real(*this).device(real(device))); }
TensorOptions TensorOptions::memory_format(MemoryFormat format) const { return fast(real(*this).memory_format(real(format))); }
TensorOptions TensorOptions::requires_grad(bool wanted) const { return fast(real(*this).requires_grad(wanted)); }
TypeMeta TensorOptions::dtype() const { return {fast(real(*this).dtype().toScalarType())}; }
Device TensorOptions::device() const { return fast(real(*this).device()); }

Tensor::Tensor() { new (&real_) at::Tensor(); }
Tensor::Tensor(const Tensor& other) { new (&real_) at::Tensor(real(other)); }
Tensor::~Tensor() { real(*this).~Tensor(); }
Tensor& Tensor::operator=(const Tensor& other) & { return fast(real(*this) = real(other)); }
Tensor& Tensor::operator=(const Tensor& other) && { return fast(std::move(real(*this)) = real(other)); }
Tensor& Tensor::operator=(const Scalar& value) && { return fast(std::move(real(*this)) = real(value)); }

bool Tensor::defined() const { return real(*this).defined(); }
bool Tensor::is_cuda() const { return real(*this).is_cuda(); }
bool Tensor::is_cpu() const { return real(*this).is_cpu(); }
bool Tensor::is_floating_point() const { return real(*this).is_floating_point(); }
bool Tensor::is_contiguous(MemoryFormat format) const { return real(*this).is_contiguous(real(format)); }
int64_t Tensor::dim() const { return real(*this).dim(); }
int64_t Tensor::numel() const { return real(*this).numel(); }
int64_t Tensor::size(int64_t dimension) const { return real(*this).size(dimension); }
int64_t Tensor::stride(int64_t dimension) const { return real(*this).stride(dimension); }
int64_t Tensor::element_size() const { return real(*this).element_size(); }
size_t Tensor::nbytes() const { return real(*this).nbytes(); }
int8_t Tensor::get_device() const { return real(*this).get_device(); }
IntArrayRef Tensor::sizes() const { return fast(real(*this).sizes()); }
IntArrayRef Tensor::strides() const { return fast(real(*this).strides()); }
ScalarType Tensor::scalar_type() const { return fast(real(*this).scalar_type()); }
Device Tensor::device() const { return fast(real(*this).device()); }
TensorOptions Tensor::options() const { return fast(real(*this).options()); }
Tensor Tensor::contiguous(MemoryFormat format) const { return fast(real(*this).contiguous(real(format))); }
void* Tensor::data_ptr() const { return real(*this).data_ptr(); }
Tensor Tensor::operator-() const { return fast(-real(*this)); }
Tensor Tensor::operator[](int64_t index) const { return fast(real(*this)[index]); }
Tensor Tensor::index(std::initializer_list<Subscript> subscripts) const {
  std::vector<at::indexing::TensorIndex> indexes;
  for (const Subscript& each : subscripts) indexes.emplace_back(each.kj_value);
  return fast(real(*this).index(at::ArrayRef<at::indexing::TensorIndex>(indexes)));
}

// Where a check would fail, asks for the real accessor, which throws before it looks at the element type.
void Tensor::check_accessor(size_t dimensions, bool is_32_bit) const {
  if (is_32_bit && numel() > INT32_MAX) real(*this).packed_accessor32<float, 1>();
  if (dim() == int64_t(dimensions)) return;
#define KJ_ASK(N) if (dimensions == N) real(*this).accessor<float, N>();
  KJ_ASK(1) KJ_ASK(2) KJ_ASK(3) KJ_ASK(4) KJ_ASK(5) KJ_ASK(6) KJ_ASK(7) KJ_ASK(8)
}

#define KJ_DATA(T, Type)                                               \
  static_assert(int(ScalarType::Type) == int(at::ScalarType::Type));   \
  template <> T* typed_data<T>(const Tensor& tensor) { return real(tensor).data_ptr<T>(); }
KJ_EACH_ELEMENT(KJ_DATA)
#define KJ_ITEM(T, Type) template <> T typed_item<T>(const Tensor& tensor) { return real(tensor).item<T>(); }
KJ_EACH_ITEM(KJ_ITEM)

Tensor from_literal(const Literal& values, const TensorOptions& options) {
#define KJ_MAKE(T)                                                                     \
  if (values.kj_type == Literal::kj_type_of<T>) {                                      \
    const T* first = static_cast<const T*>(values.kj_first);                           \
    if (values.kj_count < 0) return fast(torch::tensor(*first, real(options)));        \
    return fast(torch::tensor(at::ArrayRef<T>(first, values.kj_count), real(options))); \
  }
  KJ_MAKE(int) KJ_MAKE(long) KJ_MAKE(float) KJ_MAKE(double)
  std::abort();
}

#define KJ_OPERATOR(plain, in_place)                                                                 \
  Tensor operator plain(const Tensor& a, const Tensor& b) { return fast(real(a) plain real(b)); }    \
  Tensor operator plain(const Tensor& a, const Scalar& b) { return fast(real(a) plain real(b)); }    \
  Tensor operator plain(const Scalar& a, const Tensor& b) { return fast(real(a) plain real(b)); }    \
  Tensor& operator in_place(Tensor& a, const Tensor& b) { return fast(real(a) in_place real(b)); }   \
  Tensor& operator in_place(Tensor& a, const Scalar& b) { return fast(real(a) in_place real(b)); }
KJ_EACH_OPERATOR(KJ_OPERATOR)

optional<Device> device_of(const Tensor& tensor) {
  if (tensor.defined()) return tensor.device();
  return nullopt;
}

Message::Message() : kj_stream(new std::ostringstream) {}
Message::~Message() { delete &stream(*this); }
#define KJ_PRINTS(T, shown) void Message::add(T value) { stream(*this) << shown; }
KJ_PRINTS(const char*, value)
KJ_PRINTS(char, value)
KJ_PRINTS(int, value)
KJ_PRINTS(unsigned, value)
KJ_PRINTS(long, value)
KJ_PRINTS(unsigned long, value)
KJ_PRINTS(double, value)
KJ_PRINTS(IntArrayRef, real(value))
KJ_PRINTS(ScalarType, real(value))
KJ_PRINTS(TypeMeta, c10::scalarTypeToTypeMeta(real(value.kj_type)))
KJ_PRINTS(Device, real(value))

// The wording is PyTorch's: its own macros fail on a placeholder, which is then filled in.
void raise_failure(Failed kind, Place place, const char* condition, const Message& message) {
  const bool kj_placeholder = false;
  std::string text = stream(message).str(), here;
  try {
    if (kind == Failed::Assertion) {
      here = "\"" __FILE__ "\":" + std::to_string(__LINE__); TORCH_INTERNAL_ASSERT(kj_placeholder, text);
    }
    TORCH_CHECK(kj_placeholder || message.kj_is_given);
  } catch (const c10::Error& error) {
    text = error.msg();
    if (here.empty()) text = replaced(text, "kj_placeholder || message.kj_is_given", condition);
    else text = replaced(replaced(text, here, c10::str('"', place.file, "\":", place.line)), "kj_placeholder", condition);
  }
  throw c10::Error({place.function, place.file, place.line}, text);
}

void raise_not_implemented(const char* name, ScalarType type) {
  try {
    AT_DISPATCH_SWITCH(real(type), "kj_placeholder", );
  } catch (const c10::NotImplementedError& error) {
    C10_THROW_ERROR(NotImplementedError, replaced(error.msg(), "kj_placeholder", name));
  }
  std::abort();
}

}  // namespace kj
