#include "fuzz/array_targets.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/text.h"
#include "formats/pickle/graph.h"
#include "formats/pytorch/saved_file.h"
#include "formats/pytorch/storages.h"
#include "fuzz/exercise.h"
#include "fuzz/model_targets.h"
#include "io/zip_archive.h"

namespace modelkeep::fuzz {
namespace {

template <class T>
std::string little_endian(std::size_t number) {
  const auto narrowed = static_cast<T>(number);
  return std::string(text_of(std::as_bytes(std::span(&narrowed, 1))));
}

/// A zip archive of stored entries whose CRCs are 0, which for PyTorch means that it has none.
std::string unchecked_zip(const std::map<std::string, std::string>& entries) {
  const auto zeros = [](std::size_t count) { return std::string(count, '\0'); };
  std::string file;
  std::string directory;
  for (const auto& [name, content] : entries) {
    const std::string size = little_endian<std::uint32_t>(content.size());
    const std::string sizes = size + size + little_endian<std::uint16_t>(name.size());
    directory +=
        "PK\x01\x02" + zeros(16) + sizes + zeros(12) + little_endian<std::uint32_t>(file.size()) + name;
    file += "PK\x03\x04" + zeros(14) + sizes + zeros(2) + name + content;
  }
  const std::string count = little_endian<std::uint16_t>(entries.size());
  return file + directory + "PK\x05\x06" + zeros(4) + count + count +
         little_endian<std::uint32_t>(directory.size()) + little_endian<std::uint32_t>(file.size()) +
         zeros(2);
}

void run_arrays(Input input, const char* format) {
  const std::optional<Model> model = try_load(input, {.format = format});
  Bytes portable;
  // A file that opens may still have more names and single values than a portable file's header holds.
  if (model && !attempt([&] { portable = save_to_bytes(*model); })) return;
  exercise_streaming(input, format, model);
  require(!model || load(portable).fields() == model->fields(), "the portable file keeps every field");
}

/// Empty if the bytes are no pickle.
std::string archive_around(Input input) {
  constexpr std::size_t largest_storage = 8192;
  std::map<std::string, std::string> entries = {{"a/data.pkl", std::string(text_of(input))}};
  const bool is_pickle = attempt([&] {
    pickle::Graph graph;
    ByteReader reader(input);
    graph.read(reader);
    for (const pickle::Node* reference : graph.persistent_ids()) {
      const std::optional<pytorch::Storage> storage = pytorch::storage_of(reference->at(0));
      if (storage && storage->whole_size <= largest_storage)
        entries.try_emplace("a/data/" + std::string(storage->key), storage->whole_size, '\x3c');
    }
  });
  return is_pickle ? unchecked_zip(entries) : "";
}

}  // namespace

bool parse_pickle(Input input) {
  const std::string archive = archive_around(input);
  return !archive.empty() && decodes(pytorch_format(), bytes_of(archive));
}

bool parse_pytorch(Input input) {
  // Making ready to translate a pickle takes longer than refusing most inputs, so the container is tried
  // first.
  const bool has_pickle = attempt([&] {
    const Source source(input, "");
    pickle::Graph graph;
    pytorch::SavedFile file;
    (starts_like_zip(source) ? pytorch::read_zip_form : pytorch::read_legacy_form)(source, graph, file);
  });
  return has_pickle && decodes(pytorch_format(), input);
}

void run_pickle(Input input) { run_pytorch(bytes_of(archive_around(input))); }
void run_numpy(Input input) { run_arrays(input, "numpy"); }
void run_pytorch(Input input) { run_arrays(input, "pytorch"); }

}  // namespace modelkeep::fuzz
