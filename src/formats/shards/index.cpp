#include "formats/shards/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <new>
#include <set>

#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/json_input.h"
#include "formats/shards/shard_name.h"
#include "io/checksum.h"
#include "io/hex.h"
#include "modelkeep/error.h"

namespace modelkeep::shards {
namespace {

using safetensors::Json;
using safetensors::json_as;

class IndexParser {
 public:
  IndexParser(const Source& source, Index& index) : source_(source), index_(index) {}

  void parse(std::uint64_t max_bytes, bool recover) {
    if (source_.size() > max_bytes) {
      throw UnsupportedFormat(
          fmt::format("expected an index of at most {} bytes, found {}", max_bytes, source_.size()),
          {.file = source_.name()});
    }
    simdjson::dom::parser parser;
    const simdjson::dom::object root = parse_object(parser, text_of(source_.bytes()), "");
    read_weight_map(root);
    const auto checksum = json_as<Json>(root[safetensors::checksum_key]);
    const auto description = json_as<Json>(root[safetensors::description_key]);
    if (!checksum && !description) return;
    try {
      read_description(checksum, description);
    } catch (const CorruptFile& error) {
      if (!recover) refuse(fmt::format("{}; {}", error.problem(), safetensors::way_out), error.place().field);
      warn(fmt::format(
          "{}: {}; only arrays are recovered, and whether the shards belong together is unverified",
          source_.name(), error.problem()));
    }
  }

 private:
  [[noreturn]] void refuse(std::string problem, std::string_view field = safetensors::description_key) const {
    throw CorruptFile(std::move(problem), {.file = source_.name(), .field = std::string(field)});
  }

  template <class T>
  T present(std::optional<T> value, std::string_view expected) const {
    if (!value) refuse(fmt::format("expected {}", expected));
    return *value;
  }

  /// Programs disagree on which of two equal keys counts, so none may appear twice.
  simdjson::dom::object parse_object(simdjson::dom::parser& parser, std::string_view text,
                                     std::string_view field) const {
    simdjson::dom::object object;
    const auto error = parser.parse(text.data(), text.size()).get(object);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS)
      refuse(fmt::format("not a JSON object: {}", simdjson::error_message(error)), field);
    std::set<std::string_view> seen;
    for (const auto member : object) {
      if (!seen.insert(member.key).second) refuse(in_quotes(member.key) + " appears twice", field);
    }
    return object;
  }

  void read_weight_map(simdjson::dom::object root) {
    constexpr std::string_view field = "weight_map";
    const auto weight_map = json_as<simdjson::dom::object>(root[field]);
    if (!weight_map) refuse("expected an object that gives each tensor's file", field);
    std::map<std::string_view, std::size_t> positions;
    std::vector<const std::size_t*> shard_of;
    for (const auto [name, value] : *weight_map) {
      const auto file = json_as<std::string_view>(value);
      if (!file) refuse(fmt::format("expected the file of {} to be text", in_quotes(name)), field);
      if (!is_simple_name(*file))
        refuse(expected_found("the name of a file in the index's own folder", in_quotes(*file)), field);
      index_.arrays.entries.push_back({std::string(name)});
      shard_of.push_back(&positions[*file]);
    }
    if (const auto twice = index_.arrays.index_names())
      refuse(in_quotes(index_.arrays.entries[*twice].name) + " appears twice", field);
    for (auto& [file, position] : positions) {
      position = index_.shards.size();
      index_.shards.emplace_back(file);
    }
    for (const std::size_t* position : shard_of) index_.shard_of.push_back(*position);
  }

  void read_description(std::optional<Json> checksum, std::optional<Json> description) {
    if (!checksum || !description) refuse("expected both a description and its checksum");
    const auto text = present(json_as<std::string_view>(*description), "the description to be text");
    const auto stored = present(json_as<std::string_view>(*checksum), "the checksum to be text");
    if (const std::string computed = to_hex64(checksum_of(bytes_of(text))); computed != stored)
      refuse("damaged: " + expected_found("checksum " + in_quotes(stored), in_quotes(computed)));

    simdjson::dom::parser parser;
    const simdjson::dom::object root = parse_object(parser, text, safetensors::description_key);
    expect_known(root);
    IndexDescription found{std::string(present(json_as<std::string_view>(root["kind"]), "kind to be text")),
                           read_checksums(root), std::string(text)};
    safetensors::Metadata metadata;
    for (const auto [key, value] : present(json_as<simdjson::dom::object>(root["metadata"]), "metadata"))
      metadata.emplace_back(key, present(json_as<std::string_view>(value), "metadata to be text"));
    expect_same_arrays(root);
    index_.arrays.metadata = std::move(metadata);
    index_.description = std::move(found);
  }

  void expect_known(simdjson::dom::object root) const {
    const auto refuse_newer = [&](const std::string& what) {
      throw UnsupportedFormat(what + "; a newer modelkeep may read it",
                              {.file = source_.name(), .field = std::string(safetensors::description_key)});
    };
    const auto version = present(json_as<std::uint64_t>(root["version"]), "a version");
    if (version != index_version)
      refuse_newer(fmt::format("the index is of version {}, and this release reads version {}", version,
                               index_version));
    const std::set<std::string_view> known = {"version", "kind", "shards", "arrays", "metadata", "fields"};
    for (const auto member : root) {
      if (!known.contains(member.key)) refuse_newer("unknown key " + in_quotes(member.key));
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> read_checksums(simdjson::dom::object root) const {
    constexpr std::string_view expected = "shards to be a list of checksums";
    std::vector<std::uint64_t> checksums;
    for (const Json digits : present(json_as<simdjson::dom::array>(root["shards"]), expected))
      checksums.push_back(present(from_hex64(json_as<std::string_view>(digits).value_or("")), expected));
    if (checksums.size() != index_.shards.size()) {
      refuse(expected_found(counted(checksums.size(), "shard") + " in the weight map",
                            std::to_string(index_.shards.size())));
    }
    return checksums;
  }

  void expect_same_arrays(simdjson::dom::object root) const {
    const auto count = present(json_as<std::uint64_t>(root["arrays"]), "arrays to be a count");
    if (count != index_.shard_of.size())
      refuse(expected_found(counted(count, "tensor") + " in the weight map",
                            std::to_string(index_.shard_of.size())));
  }

  const Source& source_;
  Index& index_;
};

}  // namespace

Index::Index(const Source& source, const Limits& limits, bool recover) {
  IndexParser(source, *this).parse(std::min(limits.header_bytes, Limits().header_bytes), recover);
}

}  // namespace modelkeep::shards
