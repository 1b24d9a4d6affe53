// The pickles are a magic number, a version, a description of the machine, the saved object, and a list of
// the storages' keys. Each storage follows in that order, as a 64-bit count and that many elements. They are
// little-endian whatever the machine was.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/buffer.h"
#include "core/text.h"
#include "formats/pytorch/saved_file.h"
#include "formats/pytorch/storages.h"
#include "modelkeep/error.h"

namespace modelkeep::pytorch {
namespace {

using pickle::Node;

constexpr std::string_view magic_number = "0x1950a86a20f9469cfc6c";
/// The same, as protocols 2 to 5 spell it and as the two before them do.
constexpr std::string_view binary_magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view decimal_magic = "L119547037146038801333356";
constexpr std::int64_t legacy_version = 1001;

struct Pickles {
  const Node* root;
  const Node* keys;
  /// Where the storages start.
  std::size_t end;
};

Pickles read_pickles(pickle::Graph& graph, ByteReader& reader) {
  const Node& magic = graph.read(reader);
  if (magic.type != pickle::Type::big_integer || magic.text != magic_number)
    reader.fail("magic", 0, "expected the magic number of a PyTorch file");
  const Node& version = graph.read(reader);
  if (version.integer != legacy_version) {
    throw UnsupportedFormat(expected_found(std::to_string(legacy_version), std::to_string(version.integer)),
                            {.offset = version.offset, .field = "version"});
  }
  graph.read(reader);
  const Node& root = graph.read(reader);
  const Node& keys = graph.read(reader);
  if (keys.type != pickle::Type::list) reader.fail("storages", keys.offset, "expected a list of keys");
  return {&root, &keys, reader.offset()};
}

/// Nothing says how long the pickles are. So the start of the file is read, and then more until it is enough.
Pickles find_pickles(const Source& source, pickle::Graph& graph, SavedFile& file) {
  for (std::size_t wanted = std::size_t{64} << 10U;; wanted *= 4) {
    const std::size_t size = std::min(wanted, source.size());
    const std::shared_ptr<std::byte> start = allocate(size);
    source.read_at(0, {start.get(), size});
    graph = pickle::Graph();
    graph.allow_for(size, size);
    file.pickled = start;
    ByteReader reader({start.get(), size});
    try {
      return read_pickles(graph, reader);
    } catch (const CorruptFile&) {
      if (!reader.ran_out() || size == source.size()) throw;
    }
  }
}

/// The storage whose count stands at `offset`. That count is compared when the storage is first wanted.
FilePart part_at(const Source& source, std::uint64_t offset, const Storage& storage) {
  const std::uint64_t count = storage.whole_size / storage.dtype->element().bytes;
  auto locate = [&source, offset, count] {
    std::uint64_t stated = 0;
    source.read_at(offset, std::as_writable_bytes(std::span(&stated, 1)));
    if (stated != count) {
      throw CorruptFile(expected_found("a storage of " + counted(count, "element"), std::to_string(stated)),
                        {.offset = offset});
    }
    return offset + sizeof stated;
  };
  return {std::string(storage.key), storage.whole_size, locate};
}

}  // namespace

Match match_legacy_form(const Source& source) {
  // Protocols 4 and 5 put the length of a frame before the number.
  const std::string_view start = text_of(source.head()).substr(0, 32);
  const bool binary = start.starts_with('\x80') && start.find(binary_magic) != std::string_view::npos;
  return binary || start.starts_with(decimal_magic) ? Match::certain : Match::no;
}

void read_legacy_form(const Source& source, pickle::Graph& graph, SavedFile& file) {
  const Pickles pickles = find_pickles(source, graph, file);
  file.root = pickles.root;
  std::unordered_map<std::string_view, Storage> described;
  for (const Node* reference : graph.persistent_ids()) {
    if (const std::optional<Storage> storage = storage_of(reference->at(0)))
      described.emplace(storage->key, *storage);
  }
  std::uint64_t offset = pickles.end;
  for (const Node* key : pickles.keys->items) {
    const auto found = key->is_text() ? described.find(key->text) : described.end();
    if (found == described.end() || !file.storages.emplace(key->text, file.parts.size()).second)
      throw CorruptFile("the list of storages does not match the pickle", {.offset = key->offset});
    const Storage& storage = found->second;
    const std::uint64_t left = source.size() - offset;
    if (left < sizeof(std::uint64_t) || storage.whole_size > left - sizeof(std::uint64_t))
      throw CorruptFile("the file is cut off", {.offset = source.size()});
    file.parts.push_back(part_at(source, offset, storage));
    offset += sizeof(std::uint64_t) + storage.whole_size;
  }
  if (offset != source.size())
    throw CorruptFile(
        fmt::format("the last storage is followed by {}", counted(source.size() - offset, "byte")),
        {.offset = offset});
}

}  // namespace modelkeep::pytorch
