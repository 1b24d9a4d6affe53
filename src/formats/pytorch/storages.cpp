#include "formats/pytorch/storages.h"

#include <fmt/format.h>

#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::pytorch {
namespace {

[[noreturn]] void refuse_storage_id() {
  throw CorruptFile("the pickle's reference to a storage is malformed");
}

std::uint64_t bytes_for(const pickle::Node& count, const TorchDtype& dtype) {
  if (count.type != pickle::Type::integer || count.integer < 0) refuse_storage_id();
  const auto bytes = checked_product(static_cast<std::size_t>(count.integer), dtype.element().bytes);
  if (!bytes) refuse_storage_id();
  return *bytes;
}

}  // namespace

std::optional<Storage> storage_of(const pickle::Node& id) {
  constexpr std::size_t longest_key = 200;
  if (id.type != pickle::Type::tuple || id.items.empty() || !id.at(0).is_text("storage")) return std::nullopt;
  if (id.items.size() < 5 || id.items.size() > 6 || id.at(1).type != pickle::Type::global ||
      !id.at(2).is_text() || id.at(2).text.size() > longest_key) {
    refuse_storage_id();
  }
  Storage storage{.dtype = dtype_of_storage_class(id.at(1).text), .key = id.at(2).text};
  if (storage.dtype == nullptr)
    throw UnsupportedFormat(
        fmt::format("a tensor whose storage is a {} cannot be held", in_quotes(id.at(1).text)));
  storage.size = storage.whole_size = bytes_for(id.at(4), *storage.dtype);
  if (id.items.size() == 5 || id.at(5).type == pickle::Type::none) return storage;

  const pickle::Node& range = id.at(5);
  if (!range.is_tuple_of(3)) refuse_storage_id();
  storage.offset = bytes_for(range.at(1), *storage.dtype);
  storage.size = bytes_for(range.at(2), *storage.dtype);
  if (storage.offset > storage.whole_size || storage.size > storage.whole_size - storage.offset)
    refuse_storage_id();
  return storage;
}

}  // namespace modelkeep::pytorch
