#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "formats/pytorch/saved_file.h"
#include "io/zip_archive.h"
#include "modelkeep/error.h"

namespace modelkeep::pytorch {
namespace {

constexpr std::string_view pickle_entry = "data.pkl";

/// The folder that a name starts with, and its slash. PyTorch takes that of the first entry for the
/// archive's.
std::string_view folder_of(std::string_view name) { return name.substr(0, name.find('/') + 1); }

const FilePart* entry_named(const std::vector<FilePart>& entries, std::string_view name) {
  if (entries.empty()) return nullptr;
  const std::string path = fmt::format("{}{}", folder_of(entries.front().name), name);
  const auto found = std::ranges::find(entries, path, &FilePart::name);
  return found == entries.end() ? nullptr : &*found;
}

/// PyTorch looks for an entry in any case of letters, so it might unpickle another one than is read here.
void expect_distinct_names(const std::vector<FilePart>& entries) {
  std::unordered_set<std::string> names;
  for (const FilePart& entry : entries) {
    if (!names.insert(ascii_lower(entry.name)).second)
      throw CorruptFile(fmt::format("the entry {} is listed twice", in_quotes(entry.name)));
  }
  if (names.contains(ascii_lower(folder_of(entries.front().name)) + "constants.pkl")) {
    throw UnsupportedFormat(
        "this is a TorchScript archive, which is a program and not only data; if you trust it, save "
        "`torch.jit.load(path).state_dict()` instead");
  }
}

bool is_big_endian(const Source& source, const FilePart* entry) {
  if (entry == nullptr) return false;
  constexpr std::size_t longest = 16;
  const std::string order(entry->size > longest ? "..."
                                                : text_of({read_part(source, *entry).get(), entry->size}));
  if (order != "little" && order != "big")
    throw CorruptFile(expected_found("little or big", in_quotes(order)), {.field = "byteorder"});
  return order == "big";
}

}  // namespace

Match match_zip_form(const Source& source) {
  if (!starts_like_zip(source)) return Match::no;
  const std::string_view first = first_zip_name(source);
  if (first.substr(folder_of(first).size()) == pickle_entry) return Match::certain;
  try {
    return entry_named(zip_entries(source), pickle_entry) != nullptr ? Match::certain : Match::no;
  } catch (const CorruptFile&) {
    // Whoever wrote the archive, the reader's error says what is wrong with it.
    return Match::certain;
  } catch (const UnsupportedFormat&) {
    return Match::no;
  }
}

void read_zip_form(const Source& source, pickle::Graph& graph, SavedFile& file) {
  file.parts = zip_entries(source);
  const FilePart* pickled = entry_named(file.parts, pickle_entry);
  if (pickled == nullptr) throw CorruptFile(fmt::format("the zip archive has no {}", pickle_entry));
  expect_distinct_names(file.parts);
  arrays::expect_modest_inflation(source.size(), file.parts);

  // After `torch.serialization.set_crc32_options(False)`, every entry has 0 in place of its CRC.
  file.has_checksums = std::ranges::any_of(file.parts, [](const FilePart& part) { return part.crc != 0U; });
  const std::string storage_folder = fmt::format("{}data/", folder_of(pickled->name));
  for (std::size_t index = 0; index < file.parts.size(); ++index) {
    FilePart& part = file.parts[index];
    if (!file.has_checksums) part.crc.reset();
    if (part.name.starts_with(storage_folder))
      file.storages.emplace(part.name.substr(storage_folder.size()), index);
  }
  file.big_endian = is_big_endian(source, entry_named(file.parts, "byteorder"));

  graph.allow_for(pickled->size, pickled->deflated_size.value_or(pickled->size));
  file.pickled = read_part(source, *pickled);
  ByteReader reader({file.pickled.get(), pickled->size});
  try {
    file.root = &graph.read(reader);
  } catch (Error& error) {
    // The offset is one within the entry.
    if (error.place().offset)
      error.relocate({.field = fmt::format("{}, byte {}", pickle_entry, *error.place().offset)});
    throw;
  }
}

}  // namespace modelkeep::pytorch
