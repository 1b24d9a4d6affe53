// Opens a model file of any format. Files that people mistake for models, such as a Git LFS pointer, are
// named as what they are. For the rest, each format says how well the first bytes match it, and the decoders
// are tried in that order. The options that no decoder handles are applied afterwards.

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "api/open.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/foreign_files.h"
#include "formats/model_folder.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"
#include "models/data/data_kinds.h"
#include "models/network/architecture.h"
#include "models/tree/rounds.h"

namespace modelkeep {
namespace {

struct MatchedFormat {
  const Format* format;
  Match match;
};

/// The formats worth trying, best first. A format that the caller named is tried whatever the bytes say.
std::vector<MatchedFormat> candidates_for(const Source& source, std::string_view wanted) {
  std::vector<MatchedFormat> candidates;
  std::vector<std::string> readable;
  for (const Format& format : all_formats()) {
    if (format.decode == nullptr) continue;
    if (std::ranges::count(readable, format.name) == 0) readable.emplace_back(format.name);
    const Match match = format.match(source);
    if (format.name == wanted || (wanted.empty() && match != Match::no))
      candidates.push_back({&format, match});
  }
  if (candidates.empty() && !wanted.empty()) {
    throw InvalidInput(expected_found(listing(readable), in_quotes(wanted)), {.field = "format"});
  }
  std::ranges::stable_sort(candidates, std::greater(), &MatchedFormat::match);
  return candidates;
}

/// Returns `read()`. Any fields that fail a kind's validation there came from the file, not from the caller.
template <class Read>
auto blaming_the_file(const Read& read) {
  try {
    return read();
  } catch (const InvalidInput& error) {
    throw CorruptFile(error.problem(), error.place());
  }
}

Opened decode(const Format& format, const Source& source, const LoadOptions& options) {
  return {format.name, blaming_the_file([&] { return format.decode(source, options); })};
}

/// Nothing marks the end of a file with no header, and the smallest models are so short that the first bytes
/// of another file can equal them.
void warn_if_tiny(const Source& source, const Decoded& decoded) {
  constexpr std::size_t tiny = 20;
  if (source.size() > tiny) return;
  warn_about(source,
             fmt::format("these {0} are a whole {1}, but could also be all that is left of a larger file; if "
                         "{1} is right, say so with the `type` option (--as {1} in the command)",
                         counted(source.size(), "byte"), decoded.type));
}

/// Refuses a file whose header is damaged or cut off. If its bytes happen to be a whole model of a format
/// with no header, the error says how to open that.
[[noreturn]] void refuse_damaged_header(const CorruptFile& damage, const Format& headerless,
                                        const Source& source, const LoadOptions& options) {
  std::string problem = damage.problem();
  try {
    problem += fmt::format(
        "; if it is really a whole {0} of {1}, say so with the `type` option (--as {0} in the command)",
        decode(headerless, source, options).decoded.type, headerless.name);
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::cancelled) throw;
  }
  throw CorruptFile(problem, damage.place());
}

Opened detect_and_decode(const Source& source, const LoadOptions& options) {
  const std::optional<ForeignFile> foreign = recognise_foreign(source);
  if (foreign && foreign->certain) throw UnsupportedFormat(std::string(foreign->message));

  const std::vector<MatchedFormat> candidates = candidates_for(source, ascii_lower(options.format));
  const bool type_stated = !options.type.empty();
  std::exception_ptr first_failure;
  std::optional<CorruptFile> damaged_header;
  for (const auto& [format, match] : candidates) {
    if (match == Match::certain) return decode(*format, source, options);
    const bool guessed = match == Match::by_trial && !type_stated;
    if (guessed && damaged_header) refuse_damaged_header(*damaged_header, *format, source, options);
    try {
      Opened opened = decode(*format, source, options);
      if (guessed) warn_if_tiny(source, opened.decoded);
      return opened;
    } catch (const CorruptFile& error) {
      if (!first_failure) first_failure = std::current_exception();
      if (match == Match::likely && !damaged_header) damaged_header = error;
    } catch (const UnsupportedFormat&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  // With a stated type, the caller wants to know where the bytes depart from that type.
  if (foreign && !type_stated && (candidates.empty() || candidates.front().match < Match::likely)) {
    throw UnsupportedFormat(std::string(foreign->message));
  }
  if (first_failure) std::rethrow_exception(first_failure);
  throw UnsupportedFormat("not a model of any format that modelkeep reads");
}

/// Whether some format could use the `type` option on the model, which is then replaced.
bool apply_type(Model& model, std::string_view type) {
  for (const Format& format : all_formats()) {
    std::optional<Model> typed = format.apply_type != nullptr ? format.apply_type(model, type) : std::nullopt;
    if (!typed) continue;
    model = std::move(*typed);
    return true;
  }
  return false;
}

void check_stated_version(std::string_view format, const std::string& found, const LoadOptions& options) {
  if (options.version.empty() || options.version == found) return;
  throw UnsupportedFormat(expected_found(fmt::format("{} version {}", format, options.version), found));
}

/// Acts on the `type`, `tag` and `version` options for a format whose decoder does not.
void apply_stated_options(Opened& opened, const LoadOptions& options) {
  std::vector<std::string> checking;
  for (const Format& format : all_formats()) {
    const std::string_view library = format.checks_stated_options_of;
    if (library.empty()) continue;
    if (format.name == opened.format) return;
    if (std::ranges::count(checking, library) == 0) checking.emplace_back(library);
  }
  if (options.tag || (!options.type.empty() && !apply_type(opened.decoded.model, options.type))) {
    throw StructureMismatch(fmt::format("a {} applies to {} files, but this is {}",
                                        options.tag ? "schema tag" : "stated type", listing(checking, "and"),
                                        opened.format));
  }
  check_stated_version(opened.format, opened.decoded.version, options);
}

/// Tries only the best match. Whatever is doubtful is left to `detect_and_decode`.
std::optional<OpenedReader> detect_and_open(const Source& source, const LoadOptions& options) {
  if (const auto foreign = recognise_foreign(source); foreign && foreign->certain) return std::nullopt;
  const std::vector<MatchedFormat> candidates = candidates_for(source, ascii_lower(options.format));
  if (candidates.empty() || candidates.front().format->open == nullptr) return std::nullopt;
  const Format& format = *candidates.front().format;
  try {
    return OpenedReader{format.name, blaming_the_file([&] { return format.open(source, options); })};
  } catch (const CorruptFile&) {
    if (candidates.front().match == Match::certain) throw;
  } catch (const UnsupportedFormat&) {
    if (candidates.front().match == Match::certain) throw;
  }
  return std::nullopt;
}

OpenedContents with_type(OpenedContents opened) {
  if (opened.facts.type.empty()) opened.facts.type = opened.facts.kind;
  return opened;
}

}  // namespace

Opened open_source(const Source& source, const LoadOptions& options) {
  const WorkScope scope(options.work);
  try {
    Opened opened = detect_and_decode(source, options);
    // Each of these options makes a new model of the fields.
    const Record notes = opened.decoded.model.notes();
    apply_stated_options(opened, options);
    if (!options.rounds.empty()) opened.decoded.model = with_rounds(opened.decoded.model, options.rounds);
    if (!options.architecture.empty())
      opened.decoded.model = attach_architecture(opened.decoded.model, options.architecture);
    opened.decoded.model = opened.decoded.model.with_notes(notes);
    return opened;
  } catch (Error& error) {
    name_file(error, source.name());
    throw;
  }
}

std::optional<OpenedReader> open_reader(const Source& source, const LoadOptions& options) {
  if (!options.type.empty() || !options.architecture.empty() || options.tag || !options.rounds.empty())
    return std::nullopt;
  const WorkScope scope(options.work);
  try {
    std::optional<OpenedReader> opened = detect_and_open(source, options);
    if (opened) check_stated_version(opened->format, opened->reader->facts().version, options);
    return opened;
  } catch (Error& error) {
    name_file(error, source.name());
    throw;
  }
}

OpenedContents open_contents(const Source& source, const LoadOptions& options) {
  return open_contents(source, options, open_reader(source, options));
}

OpenedContents open_contents(const Source& source, const LoadOptions& options,
                             std::optional<OpenedReader> stored) {
  const WorkScope scope(options.work);
  if (!stored) {
    const auto [format, decoded] = open_source(source, options);
    return with_type(
        {format,
         {decoded.model.kind(), decoded.version, decoded.type, decoded.has_checksum, decoded.checkpoint},
         Contents(decoded.model)});
  }
  try {
    Contents contents = blaming_the_file([&] {
      return only_holds_data(stored->reader->facts().kind)
                 ? Contents(stored->reader)
                 : Contents(decode_all(*stored->reader, options.map).model);
    });
    // The facts of a sharded model are complete only now that each shard has been opened.
    return with_type({stored->format, stored->reader->facts(), std::move(contents)});
  } catch (Error& error) {
    name_file(error, source.name());
    throw;
  }
}

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  const WorkScope scope(options.work);
  return with_source(path, [&](const Source& source) { return open_source(source, options).decoded.model; });
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return open_source(Source(bytes, ""), options).decoded.model;
}

}  // namespace modelkeep
