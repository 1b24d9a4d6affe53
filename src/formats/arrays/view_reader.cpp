#include "formats/arrays/view_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.h"
#include "modelkeep/error.h"
#include "modelkeep/state.h"

namespace modelkeep::arrays {
namespace {

/// Until the fields are asked for, a tensor's place is held by its position under this tag.
constexpr std::string_view position_tag = "@";

using TensorAt = FunctionRef<Tensor(std::size_t)>;

Value with_tensors(const Value& value, TensorAt tensor_at);

Record with_tensors_in(const Record& record, TensorAt tensor_at) {
  Record filled;
  for (const Field& field : record) filled.set(field.name, with_tensors(field.value, tensor_at));
  return filled;
}

Value with_tensors(const Value& value, TensorAt tensor_at) {
  if (value.type() == ValueType::record) return with_tensors_in(value.record(), tensor_at);
  if (value.type() == ValueType::list) {
    List filled;
    filled.reserve(value.list().size());
    for (const Value& item : value.list()) filled.push_back(with_tensors(item, tensor_at));
    return filled;
  }
  if (value.type() != ValueType::tagged) return value;
  const Tagged& tagged = value.tagged();
  if (tagged.tag() == position_tag) return tensor_at(tagged.value().unsigned_integer());
  return Tagged(tagged.tag(), with_tensors(tagged.value(), tensor_at));
}

std::size_t nesting_of(const Value& value) {
  std::size_t inner = 0;
  if (value.type() == ValueType::record) {
    for (const Field& field : value.record()) inner = std::max(inner, nesting_of(field.value));
  } else if (value.type() == ValueType::list) {
    for (const Value& item : value.list()) inner = std::max(inner, nesting_of(item));
  } else if (value.type() == ValueType::tagged && value.tagged().tag() != position_tag) {
    inner = nesting_of(value.tagged().value());
  } else {
    return 0;
  }
  return inner + 1;
}

/// Text that two views have in common only if they are the same view.
std::string identity_of(std::size_t part, const View& view) {
  const std::array<std::uint64_t, 6> numbers = {part,
                                                view.offset,
                                                static_cast<std::uint64_t>(view.type.dtype),
                                                view.type.bytes,
                                                view.conjugated ? 1U : 0U,
                                                view.negated ? 1U : 0U};
  std::string identity(text_of(std::as_bytes(std::span(numbers))));
  identity += text_of(std::as_bytes(std::span(view.shape)));
  identity += text_of(std::as_bytes(std::span(view.strides)));
  return identity;
}

}  // namespace

ViewReader::ViewReader(const Source& source, std::vector<FilePart> parts)
    : allowance_(tensor_allowance(source.size(), parts)), parts_(source, std::move(parts)) {}

Value ViewReader::add(std::size_t index, View view, std::string name) {
  const auto [found, is_new] = position_of_view_.try_emplace(identity_of(index, view), tensors_.size());
  if (is_new) {
    TensorInfo info = checked_info(view, part(index).size);
    allowance_.spend(info.bytes());
    parts_.add_user(index);
    tensors_.push_back({index, std::move(view), std::move(info), std::move(name)});
  } else {
    // A tie holds the name of its tensor, and takes no other memory. It still counts for a little, because a
    // plain file or an export has a whole copy in its place.
    const StoredTensor& tied = tensors_[found->second];
    allowance_.spend((tied.info.bytes() / 32) + (32 * tied.name.size()));
    has_ties_ = true;
  }
  return Tagged(std::string(position_tag), found->second);
}

void ViewReader::complete(FileFacts facts, Record fields, const Limits& limits) {
  const std::size_t deepest = std::min(limits.nesting, Limits().nesting);
  for (const Field& field : fields) {
    if (nesting_of(field.value) > deepest)
      throw UnsupportedFormat(fmt::format("values are nested more than {} deep", deepest),
                              {.field = field.name});
  }
  facts_ = std::move(facts);
  fields_ = std::move(fields);
  position_of_view_ = {};
}

Record ViewReader::fields(FunctionRef<Tensor(std::size_t position)> tensor_at) const {
  Record filled = with_tensors_in(fields_, tensor_at);
  return has_ties_ ? tie_tensors(std::move(filled)) : std::move(filled);
}

std::unique_ptr<TensorStream> ViewReader::stream(std::size_t position) const {
  const StoredTensor& tensor = tensors_[position];
  return parts_.stream(tensor.part, tensor.view, tensor.name);
}

}  // namespace modelkeep::arrays
