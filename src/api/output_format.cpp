#include "api/output_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

bool suits(const Format& format, const Model& model) {
  return format.encode != nullptr && (format.suits == nullptr || format.suits(model));
}

std::string format_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) {
    if (format.encode != nullptr && std::ranges::count(names, format.name) == 0)
      names.emplace_back(format.name);
  }
  return listing(names);
}

const Format& format_named(std::string_view name, const Model& model) {
  bool known = false;
  for (const Format& format : all_formats()) {
    if (format.name != ascii_lower(name)) continue;
    if (suits(format, model)) return format;
    known = true;
  }
  if (!known) throw InvalidInput(expected_found(format_names(), in_quotes(name)), {.field = "format"});
  if (!can_write(ascii_lower(name)))
    throw UnsupportedFormat(fmt::format(
        "modelkeep reads the {} format but does not write it; {} holds any model", name, portable_name));
  throw UnsupportedFormat(fmt::format("the {} format cannot hold this {} model; {} holds any", name,
                                      model.kind(), portable_name));
}

/// What ".bin" stands for: where the model came from, or else the library whose format is made for its kind.
std::string native_format(const Model& model) {
  if (has_users_fields(model.kind())) return std::string(portable_name);
  if (std::string origin = origin_text(model, "format"); !origin.empty()) {
    const bool read_only = std::ranges::count(all_formats(), origin, &Format::name) > 0 && !can_write(origin);
    return read_only ? std::string(portable_name) : origin;
  }
  if (named_tensors(model) != nullptr) return std::string(portable_name);
  for (const Format& format : all_formats()) {
    if (format.suits != nullptr && format.suits(model)) return std::string(format.name);
  }
  return std::string(portable_name);
}

std::string format_for(const std::filesystem::path& path, const Model& model) {
  const std::string extension = ascii_lower(path.extension().string());
  if (extension == ".bin") return native_format(model);
  for (const Format& format : all_formats()) {
    if (!extension.empty() && format.extension == extension && format.encode != nullptr)
      return std::string(format.name);
  }
  throw InvalidInput(
      fmt::format("the extension does not say which format to write; use .{} or name one of {}",
                  portable_name, format_names()));
}

}  // namespace

bool can_write(std::string_view name) {
  return std::ranges::any_of(
      all_formats(), [&](const Format& format) { return format.name == name && format.encode != nullptr; });
}

const Format& chosen_format(const Model& model, const std::filesystem::path* path,
                            const SaveOptions& options) {
  const bool by_extension = options.format.empty() && path != nullptr && options.shard_size.empty();
  const std::string_view stated = options.format.empty() ? portable_name : options.format;
  const Format& format = format_named(by_extension ? format_for(*path, model) : stated, model);
  if ((options.plain && format.lost_if_plain == nullptr) ||
      (!options.shard_size.empty() && format.write_shards == nullptr)) {
    throw InvalidInput(fmt::format("only {} files can be plain or sharded, and this would be {}",
                                   portable_name, format.name));
  }
  if (options.plain && !options.version.empty()) throw InvalidInput("a plain file has no version");
  return format;
}

}  // namespace modelkeep
