#include "api/own_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/open.h"
#include "core/text.h"
#include "formats/shards/index.h"
#include "formats/shards/shard_folder.h"
#include "formats/shards/shard_name.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

InvalidInput would_lose(const Source& input, std::string_view replacement, std::string_view loss) {
  return InvalidInput(fmt::format("{} in its place would lose {}; choose another name", replacement, loss),
                      {.file = input.name()});
}

/// Whether the file is one of several shards, by its name.
bool has_other_shards(const fs::path& file) {
  const std::string name = file.filename().string();
  return shards::parse_shard_name(name) && name.find("-of-00001.") == std::string::npos;
}

bool is_shard_of(const Source& input, const fs::path& file) {
  const fs::path& path = *input.path();
  if (!path.filename().string().ends_with(shards::index_suffix) ||
      !is_same_place(folder_of(path), folder_of(file)) || !has_other_shards(file)) {
    return false;
  }
  return std::ranges::count(shards::Index(input, {}, false).shards, file.filename().string()) > 0;
}

/// A file of tensors that only its own library writes. That library is how its owner opens it.
bool is_only_read(std::string_view name) {
  return name != shards_format().name && std::ranges::any_of(all_formats(), [&](const Format& format) {
           return format.name == name && format.open != nullptr && format.encode == nullptr;
         });
}

OpenedContents open_without_recovering(const Source& input, LoadOptions reading) {
  const bool may_recover = std::exchange(reading.recover, false);
  try {
    return open_contents(input, reading);
  } catch (const CorruptFile&) {
    if (!may_recover) throw;
    reading.recover = true;
    (void)open_contents(input, reading);
    throw would_lose(input, "a plain file", "what cannot be recovered");
  }
}

}  // namespace

bool replaces_input(const Source& input, const fs::path& output, const SaveOptions& options) {
  if (!input.path()) return false;
  const fs::path& file = *input.path();
  if (options.shard_size.empty()) {
    if (is_shard_of(input, output))
      throw InvalidInput("this is a shard of the input; choose another name", {.file = output.string()});
    return is_same_place(file, output);
  }
  for (const fs::path& name : {file, is_url(file) ? file : follow_links(file).path}) {
    if (!shards::ShardFolder::replaces(output, name)) continue;
    if (has_other_shards(name)) {
      throw InvalidInput(
          "this is one shard, and the others would be removed; convert its folder, or choose another one",
          {.file = input.name()});
    }
    return true;
  }
  return false;
}

Contents open_to_replace(const Source& input, LoadOptions reading, const SaveOptions& writing,
                         FunctionRef<const Format&(const Model&)> format_for) {
  OpenedContents opened =
      writing.plain ? open_without_recovering(input, std::move(reading)) : open_contents(input, reading);
  const Format& format = format_for(opened.contents.outline());
  if (format.decode == nullptr) throw would_lose(input, fmt::format("a {} export", format.name), "the model");
  if (is_only_read(opened.format)) {
    throw would_lose(input, fmt::format("a {} file", format.name),
                     fmt::format("the {} file, which modelkeep cannot write again", opened.format));
  }
  // Notes that this call removes are not lost by accident.
  const Model noted = opened.contents.outline().with_notes(writing.notes);
  if (!format.holds_notes && !opened.contents.outline().notes().empty() && !noted.notes().empty())
    throw would_lose(input, fmt::format("a {} file", format.name), "the notes");
  if (writing.plain) {
    std::vector<std::string> lost = format.lost_if_plain(noted);
    if (opened.facts.checkpoint) lost.emplace_back("the checkpoint's step");
    if (!lost.empty()) throw would_lose(input, "a plain file", listing(lost, "and"));
  }
  // Without its step, a file under a checkpoint's name is one that no run can resume from.
  if (opened.facts.checkpoint && writing.shard_size.empty())
    return Contents(opened.contents.load(), opened.facts.checkpoint);
  return std::move(opened.contents);
}

}  // namespace modelkeep
