#include "array.h"

#include <cstdint>

namespace modelkeep::c {
namespace {

/// What an array with no elements points to, since some languages cannot make an empty slice of null.
constexpr std::max_align_t no_elements{};

/// MODELKEEP_UNUSED if there is no code for it.
modelkeep_dtype dtype_code(DType dtype) {
  switch (dtype) {
    case DType::f64: return MODELKEEP_F64;
    case DType::f32: return MODELKEEP_F32;
    case DType::i64: return MODELKEEP_I64;
    case DType::u64: return MODELKEEP_U64;
    case DType::boolean: return MODELKEEP_BOOL;
    case DType::text: return MODELKEEP_TEXT;
    default: return MODELKEEP_UNUSED;
  }
}

/// Every narrower integer or float is exact as a double.
Tensor widened(const Tensor& tensor) {
  std::vector<double> exact = tensor.to_doubles();
  switch (tensor.dtype()) {
    case DType::i8:
    case DType::i16:
    case DType::i32:
    case DType::u8:
    case DType::u16:
    case DType::u32: return {std::vector<std::int64_t>(exact.begin(), exact.end()), tensor.shape()};
    default: return {std::move(exact), tensor.shape()};
  }
}

}  // namespace

Array::Array(Tensor tensor) : modelkeep_array{}, tensor_(std::move(tensor)) {
  if (dtype_code(tensor_.dtype()) == MODELKEEP_UNUSED) tensor_ = widened(tensor_);
  // A model that changes nothing may answer with the caller's own memory.
  if (!tensor_.is_sole_owner()) tensor_ = Tensor(static_cast<const TensorView&>(tensor_));
  data = tensor_.data();
  count = tensor_.size();
  shape = tensor_.shape().data();
  rank = tensor_.rank();
  dtype = dtype_code(tensor_.dtype());
  if (dtype == MODELKEEP_TEXT) {
    texts_.reserve(count);
    for (const std::string& text : tensor_.values<std::string>()) texts_.push_back(text_of(text));
    data = texts_.data();
  }
  if (count == 0) data = &no_elements;
}

}  // namespace modelkeep::c

void modelkeep_array_free(modelkeep_array* array) { delete static_cast<modelkeep::c::Array*>(array); }
