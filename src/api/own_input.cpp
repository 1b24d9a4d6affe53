#include "api/own_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/open.h"
#include "api/output_format.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

InvalidInput would_lose(const Source& input, std::string_view replacement, std::string_view loss) {
  return InvalidInput(fmt::format("{} in its place would lose {}; choose another name", replacement, loss),
                      {.file = input.name()});
}

/// A file that only its own library writes in full. That library is how its owner opens it. Shards have no
/// encoder of their own, but are written as a layout of the portable format.
bool cannot_be_rewritten(std::string_view name) {
  const auto abridges = [&](const Format& format) { return format.name == name && format.abridges; };
  return (name != shards_format().name && !can_write(name)) || std::ranges::any_of(all_formats(), abridges);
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

Contents open_to_replace(const Source& input, LoadOptions reading, const SaveOptions& writing,
                         FunctionRef<const Format&(const Model&)> format_for) {
  OpenedContents opened =
      writing.plain ? open_without_recovering(input, std::move(reading)) : open_contents(input, reading);
  const Format& format = format_for(opened.contents.outline());
  if (format.decode == nullptr) throw would_lose(input, fmt::format("a {} export", format.name), "the model");
  if (cannot_be_rewritten(opened.format)) {
    throw would_lose(input, "a new file",
                     fmt::format("parts of the {} file that modelkeep cannot write again", opened.format));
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
