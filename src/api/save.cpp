// Saves a model in any format. output_format.h chooses the format, and its encoder then writes through an
// atomic file. The JSON and CSV exports cannot be loaded again, so they are refused wherever they could take
// the place of a model.

#include <fmt/format.h>

#include <algorithm>

#include "api/open.h"
#include "api/output_format.h"
#include "api/own_input.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/model_folder.h"
#include "formats/replaced_input.h"
#include "io/atomic_file.h"
#include "io/folders.h"
#include "io/paths.h"
#include "io/remote.h"
#include "modelkeep/convert.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace modelkeep {
namespace {

/// An export cannot be loaded, and a file of such a name may be the only copy of a model.
void refuse_export_as_model(const Format& format, const std::filesystem::path& path) {
  const std::string extension = ascii_lower(path.extension().string());
  if (format.decode != nullptr || extension.empty()) return;
  const auto holds_models = [&](const Format& other) {
    return other.decode != nullptr && other.extension == extension;
  };
  if (extension != ".bin" && std::ranges::none_of(all_formats(), holds_models)) return;
  throw InvalidInput(
      fmt::format("a {} export cannot be loaded again, so it may not take a model's extension; use {}",
                  format.name, format.extension));
}

/// Some libraries save their models as JSON, so a file with an export's extension can be a model too.
void refuse_export_over_model(const Format& format, const std::filesystem::path& path) {
  if (format.decode != nullptr || !path.has_extension() || entry_type(path) != EntryType::file) return;
  const Source existing = Source::open(path);
  // An empty file, as `mktemp` makes, would match any format as one that is cut off inside its magic bytes.
  if (existing.size() == 0) return;
  for (const Format& other : all_formats()) {
    const bool may_be_json = other.encode == nullptr || other.encode_json != nullptr;
    if (!may_be_json || other.match(existing) < Match::likely) continue;
    throw InvalidInput(
        fmt::format("the file holds a {} model, and a {} export cannot be loaded again; choose another name, "
                    "or save as .{}",
                    other.name, format.name, portable_name));
  }
}

void warn_of_lost_notes(const Format& format, const Model& model) {
  if (!format.holds_notes && !model.notes().empty())
    warn(fmt::format("the {} format cannot hold notes, so they are left out; {} holds them", format.name,
                     portable_name));
}

void save_contents(const Contents& given, const std::filesystem::path& path, const SaveOptions& options) {
  const WorkScope scope(options.work);
  const Contents contents = given.with(given.outline().with_notes(options.notes));
  const Model& outline = contents.outline();
  // A URL that nothing serves is refused before its extension can be.
  if (is_url(path)) (void)storage_for(path);
  try {
    const Format& format = chosen_format(outline, &path, options);
    refuse_export_as_model(format, path);
    refuse_export_over_model(format, path);
    if ((options.sidecar || options.tag) && format.write_file == nullptr) {
      throw InvalidInput(fmt::format("only RustyML files have a sidecar, and this would be {}", format.name));
    }
    warn_of_lost_notes(format, outline);
    if (!options.shard_size.empty()) return format.write_shards(contents, path, options);
    if (format.encode_contents != nullptr) {
      write_atomically(path, options.durable,
                       [&](ByteSink& sink) { format.encode_contents(contents, options, sink); });
      return;
    }
    const Model model = contents.load();
    const bool as_json = format.encode_json != nullptr && ascii_lower(path.extension().string()) == ".json";
    const auto produce = [&](ByteSink& sink) {
      (as_json ? format.encode_json : format.encode)(model, options, sink);
    };
    if (format.write_file != nullptr) {
      format.write_file(model, options, path, produce);
    } else {
      write_atomically(path, options.durable, produce);
    }
  } catch (Error& error) {
    name_file(error, path.string());
    throw;
  }
}

}  // namespace

void save(const Model& model, const std::filesystem::path& path, const SaveOptions& options) {
  save_contents(Contents(model), path, options);
}

void save(const Record& record, const std::filesystem::path& path, const SaveOptions& options) {
  save(Model("record", record), path, options);
}

Bytes save_to_bytes(const Model& model, const SaveOptions& options) {
  const WorkScope scope(options.work);
  if (!options.shard_size.empty())
    throw InvalidInput("shards are several files, so they need the path of a folder");
  MemorySink sink;
  const Model noted = model.with_notes(options.notes);
  const Format& format = chosen_format(noted, nullptr, options);
  warn_of_lost_notes(format, noted);
  format.encode(noted, options, sink);
  return std::move(sink).take();
}

void convert(const std::filesystem::path& input, const std::filesystem::path& output,
             const LoadOptions& reading, const SaveOptions& writing) {
  const WorkScope scope(reading.work);
  with_source(input, [&](const Source& source) {
    const auto format_for_output = [&](const Model& model) -> const Format& {
      try {
        return chosen_format(model, &output, writing);
      } catch (Error& error) {
        name_file(error, output.string());
        throw;
      }
    };
    save_contents(replaces_input(source, output, writing)
                      ? open_to_replace(source, reading, writing, format_for_output)
                      : open_contents(source, reading).contents,
                  output, writing);
  });
}

}  // namespace modelkeep
