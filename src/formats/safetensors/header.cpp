// Reads a header and checks all that can be checked without the data: its length, its checksum if it has one,
// each entry's dtype and shape against its size, and that the entries cover the rest of the file with no gap
// or overlap. After that, no offset or size in a Header can point outside the file.

#include "formats/safetensors/header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <unordered_set>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/text.h"
#include "formats/safetensors/compact_header.h"
#include "formats/safetensors/json_input.h"
#include "io/checksum.h"
#include "io/hex.h"
#include "modelkeep/error.h"

namespace modelkeep::safetensors {
namespace {

std::size_t hash_of(std::string_view name) { return checksum_of(bytes_of(name)); }

/// Hashes are spread evenly, so dealing them into buckets by their top bits leaves little to sort.
std::vector<std::pair<std::size_t, std::size_t>> sorted_hashes(const std::vector<Entry>& entries) {
  const std::size_t buckets = std::bit_ceil((entries.size() / 2) + 2);
  const int shift = std::countl_zero(buckets) + 1;
  std::vector<std::size_t> hashes;
  hashes.reserve(entries.size());
  std::vector<std::size_t> starts(buckets + 1);
  for (const Entry& entry : entries) ++starts[hashes.emplace_back(hash_of(entry.name)) >> shift];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::pair<std::size_t, std::size_t>> sorted(entries.size());
  for (std::size_t index = entries.size(); index-- > 0;)
    sorted[--starts[hashes[index] >> shift]] = {hashes[index], index};
  for (std::size_t bucket = 0; bucket < buckets; ++bucket)
    std::sort(sorted.data() + starts[bucket], sorted.data() + starts[bucket + 1]);
  return sorted;
}

bool has_at(std::string_view text, std::size_t offset, std::string_view expected) {
  return offset <= text.size() && text.substr(offset).starts_with(expected);
}

/// A portable header has fixed text both before and after the digits of its checksum. Either is enough here,
/// so that damage to one cannot make the file pass for a plain one, whose data nothing would check.
bool is_marked_portable(std::string_view start) {
  return has_at(start, prefix_bytes, portable_opening) ||
         (has_at(start, checksum_offset + hex64_digits, description_opening) &&
          from_hex64(start.substr(checksum_offset, hex64_digits)));
}

/// A header of a megabyte or more is filled several times faster in huge pages, which only larger blocks get.
std::shared_ptr<std::byte> allocate_scratch(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  return allocate(bytes < huge_page / 2 ? bytes
                                        : std::max<std::size_t>(ceil_div(bytes, huge_page), 2) * huge_page);
}

class HeaderParser {
 public:
  HeaderParser(const Source& source, Header& header) : source_(source), header_(header) {}

  void parse(std::uint64_t max_bytes, bool recover) {
    const std::size_t length = read_length(max_bytes);
    header_.data_start = prefix_bytes + length;
    const auto memory = allocate_scratch(header_.data_start + simdjson::SIMDJSON_PADDING);
    const std::span bytes(memory.get(), header_.data_start);
    source_.read_at(0, bytes);
    std::fill_n(memory.get() + bytes.size(), simdjson::SIMDJSON_PADDING, std::byte{0});

    const bool checked = is_marked_portable(text_of(bytes));
    if (const std::string mismatch = checked ? checksum_mismatch(bytes) : ""; !mismatch.empty()) {
      try {
        parse_container(bytes);
      } catch (const Error&) {
        refuse(mismatch, 0);
      }
      // A program that rewrites a file may happen to leave modelkeep's entries in their places.
      if (!recover) refuse(fmt::format("{}; if another program rewrote the file, {}", mismatch, way_out), 0);
      set_description_aside();
      return;
    }
    if (parse_compact(text_of(bytes).substr(prefix_bytes), checked)) return;
    parse_container(bytes);
    if (checked) {
      if (!description_) refuse("it has a checksum but no description");
      simdjson::dom::parser parser;
      header_.description = std::make_shared<ParsedJson>(parser, *description_);
      return;
    }
    if (!saw_checksum_ && !description_) return;
    if (!recover) {
      refuse(fmt::format(
          "modelkeep's entries are not where it writes them: the file is damaged, or another program rewrote "
          "it and copied its metadata; {}",
          way_out));
    }
    set_description_aside();
  }

 private:
  [[noreturn]] void refuse(std::string problem, std::uint64_t offset = prefix_bytes) const {
    throw CorruptFile(std::move(problem), {source_.name(), offset, "header"});
  }
  [[noreturn]] void refuse_entry(std::string_view name, std::string problem) const {
    throw CorruptFile(std::move(problem),
                      {source_.name(), prefix_bytes, "header: tensor " + in_quotes(name)});
  }

  [[nodiscard]] std::size_t read_length(std::uint64_t max_bytes) const {
    if (source_.size() < prefix_bytes) {
      refuse("the file is cut off: " + expected_found("8 bytes of length", std::to_string(source_.size())),
             0);
    }
    std::uint64_t length = 0;
    source_.read_at(0, std::as_writable_bytes(std::span(&length, 1)));
    const std::size_t left = source_.size() - prefix_bytes;
    if (length > left) {
      refuse(
          fmt::format("the file is cut off or damaged: expected {}, found {}", counted(length, "byte"), left),
          0);
    }
    if (length > max_bytes) {
      throw UnsupportedFormat(fmt::format("expected at most {} bytes, found {}", max_bytes, length),
                              {source_.name(), 0, "header"});
    }
    return length;
  }

  /// The problem, or nothing. The checksum was taken with zeros in place of its own digits, so this
  /// overwrites them in `bytes`.
  [[nodiscard]] std::string checksum_mismatch(std::span<std::byte> bytes) const {
    if (bytes.size() < checksum_offset + hex64_digits) refuse("it ends inside its checksum");
    const auto digits = bytes.subspan(checksum_offset, hex64_digits);
    const std::string stored(text_of(digits));
    std::ranges::fill(digits, std::byte{'0'});
    const std::string computed = to_hex64(checksum_of(bytes));
    return computed == stored ? "" : "damaged: " + expected_found("checksum " + stored, computed);
  }

  /// The quick way, for a header in the usual spelling that has nothing wrong with it. For any other this
  /// returns false and leaves no trace, so that every error comes from the general way.
  bool parse_compact(std::string_view text, bool checked) {
    const std::optional<HeaderParts> parts = split_header(text);
    if (!parts) return false;
    constexpr std::size_t worth_a_thread = std::size_t{64} << 10U;
    std::array<bool, 2> fine = {};
    parallel_for(fine.size(), parts->metadata.size() < worth_a_thread ? 2 : 1,
                 [&](std::size_t begin, std::size_t end) {
                   for (std::size_t part = begin; part < end; ++part) {
                     try {
                       fine[part] = part == 0 ? parse_compact_metadata(parts->metadata, checked)
                                              : parse_compact_entries(parts->entries);
                     } catch (const Error&) {
                       fine[part] = false;
                     }
                   }
                 });
    if (fine[0] && fine[1]) return true;
    const std::size_t data_start = header_.data_start;
    header_ = Header();
    header_.data_start = data_start;
    saw_checksum_ = false;
    return false;
  }

  bool parse_compact_metadata(std::string_view text, bool checked) {
    if (text.empty()) return !checked;
    simdjson::dom::parser parser;
    const ParsedJson metadata(parser, text);
    if (metadata.error != simdjson::SUCCESS) return false;
    const std::optional<std::string_view> description = parse_metadata(metadata.tree.root());
    if (!checked || !description) return !checked && !description && !saw_checksum_;
    // simdjson pads the buffer that holds a tree's texts, so this one can be parsed where it lies.
    header_.description = std::make_shared<ParsedJson>(parser, *description);
    return true;
  }

  bool parse_compact_entries(std::string_view text) {
    constexpr std::size_t usual_entry_bytes = 64;
    header_.entries.reserve(text.size() / usual_entry_bytes);
    if (!scan_entries(text, [&](StatedEntry& entry) { header_.entries.push_back(checked_entry(entry)); }))
      return false;
    index_entries();
    check_coverage();
    return true;
  }

  void parse_container(std::span<const std::byte> bytes) {
    parse_json(text_of(bytes).substr(prefix_bytes));
    index_entries();
    check_coverage();
  }

  void set_description_aside() {
    header_.stale_description = description_.value_or("");
    if (header_.metadata && header_.metadata->empty()) header_.metadata.reset();
  }

  void parse_json(std::string_view text) {
    simdjson::dom::parser parser;
    simdjson::dom::object root;
    const auto error = parser.parse(text.data(), text.size(), false).get(root);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS)
      refuse(fmt::format("not a JSON object: {}", simdjson::error_message(error)));

    header_.entries.reserve(root.size());
    bool saw_metadata = false;
    for (const auto [name, value] : root) {
      if (name != metadata_key) {
        header_.entries.push_back(parse_entry(name, value));
        continue;
      }
      if (std::exchange(saw_metadata, true)) refuse("__metadata__ appears twice");
      if (value.is_null()) continue;
      if (const std::optional<std::string_view> description = parse_metadata(value)) {
        description_.emplace().reserve(description->size() + simdjson::SIMDJSON_PADDING);
        description_->append(*description);
      }
    }
  }

  /// Returns the description, if there is one.
  std::optional<std::string_view> parse_metadata(Json json) {
    std::optional<std::string_view> description;
    const auto object = json_as<simdjson::dom::object>(json);
    if (!object) refuse("expected __metadata__ to be an object");
    Metadata& metadata = header_.metadata.emplace();
    std::unordered_set<std::string_view> seen;
    for (const auto [key, value] : *object) {
      const auto text = json_as<std::string_view>(value);
      if (!text) refuse(fmt::format("expected the metadata entry {} to be text", in_quotes(key)));
      if (!seen.insert(key).second)
        refuse(fmt::format("the metadata entry {} appears twice", in_quotes(key)));
      if (key == checksum_key) {
        saw_checksum_ = true;
      } else if (key == description_key) {
        description = text;
      } else {
        metadata.emplace_back(key, *text);
      }
    }
    return description;
  }

  [[nodiscard]] Entry parse_entry(std::string_view name, Json json) const {
    const auto object = json_as<simdjson::dom::object>(json);
    if (!object) refuse_entry(name, "expected an object");
    std::optional<std::string_view> code;
    std::optional<Shape> shape;
    std::optional<Shape> offsets;
    int known_keys = 0;
    for (const auto [key, value] : *object) {
      if (key == "dtype") code = json_as<std::string_view>(value);
      if (key == "shape") shape = json_counts(value);
      if (key == "data_offsets") offsets = json_counts(value);
      if (key == "dtype" || key == "shape" || key == "data_offsets") ++known_keys;
    }
    if (!code) refuse_entry(name, "expected dtype to be text");
    if (!shape) refuse_entry(name, fmt::format("expected shape to be a list of at most {} counts", max_rank));
    if (!offsets || offsets->size() != 2 || offsets->front() > offsets->back()) {
      refuse_entry(name, "expected data_offsets to be a start and an end");
    }
    if (known_keys != 3) refuse_entry(name, "a key appears twice");
    StatedEntry stated{name, *code, std::move(*shape), offsets->front(), offsets->back()};
    return checked_entry(stated);
  }

  /// Takes the shape out of `stated`.
  [[nodiscard]] Entry checked_entry(StatedEntry& stated) const {
    auto& [name, code, shape, begin, end] = stated;
    const auto dtype = dtype_of_code(code);
    if (!dtype) {
      throw UnsupportedFormat("unknown dtype " + in_quotes(code),
                              {source_.name(), prefix_bytes, "header: tensor " + in_quotes(name)});
    }
    const std::size_t size = end - begin;
    const auto needed = byte_size(*dtype, shape);
    if (!needed)
      refuse_entry(name, fmt::format("shape {} is too large, or ends inside a byte", shape_text(shape)));
    if (*needed != size) {
      refuse_entry(name, fmt::format("expected {} for {} {}, found {}", counted(*needed, "byte"), code,
                                     shape_text(shape), size));
    }
    return {std::string(name), *dtype, std::move(shape), begin, size};
  }

  void index_entries() {
    const std::vector<Entry>& entries = header_.entries;
    if (const auto twice = header_.index_names())
      refuse_entry(entries[*twice].name, "the name appears twice");
    header_.by_offset.resize(entries.size());
    std::iota(header_.by_offset.begin(), header_.by_offset.end(), 0);
    const auto range_of = [&](std::size_t index) {
      return std::pair(entries[index].offset, entries[index].size);
    };
    if (!std::ranges::is_sorted(header_.by_offset, {}, range_of))
      std::ranges::stable_sort(header_.by_offset, {}, range_of);
  }

  void check_coverage() const {
    const std::size_t data_size = source_.size() - header_.data_start;
    std::size_t end = 0;
    for (const std::size_t index : header_.by_offset) {
      const Entry& entry = header_.entries[index];
      if (entry.offset != end) {
        refuse_entry(entry.name, fmt::format("{}: expected its data at {}, found {}",
                                             entry.offset < end ? "an overlap" : "a gap", end, entry.offset));
      }
      if (entry.size > data_size - end) {
        throw CorruptFile(fmt::format("the file is cut off: expected {}, found {}",
                                      counted(entry.size, "byte"), data_size - end),
                          {source_.name(), header_.data_start + end, "tensor " + in_quotes(entry.name)});
      }
      end += entry.size;
    }
    if (end != data_size) {
      throw CorruptFile(expected_found("the end of the file", counted(data_size - end, "more byte")),
                        {.file = source_.name(), .offset = header_.data_start + end});
    }
  }

  const Source& source_;
  Header& header_;
  bool saw_checksum_ = false;
  /// Set by the general way, with room after it for the JSON parser.
  std::optional<std::string> description_;
};

}  // namespace

bool starts_like_safetensors(std::span<const std::byte> head) {
  const std::string_view start = text_of(head);
  if (is_marked_portable(start)) return true;
  // A plain file has no magic bytes. But the top three bytes of its length are zero, and a JSON object
  // follows.
  if (!has_at(start, prefix_bytes - 3, std::string_view("\0\0\0", 3))) return false;
  constexpr std::string_view space = " \t\r\n";
  const std::size_t brace = start.find_first_not_of(space, prefix_bytes);
  if (brace == std::string_view::npos || start[brace] != '{') return false;
  const std::size_t next = start.find_first_not_of(space, brace + 1);
  return next == std::string_view::npos || start[next] == '"' || start[next] == '}';
}

std::optional<std::size_t> Header::find(std::string_view name, std::size_t guess) const {
  if (guess < entries.size() && entries[guess].name == name) return guess;
  const std::size_t hash = hash_of(name);
  auto candidate = std::ranges::lower_bound(by_hash, std::pair(hash, std::size_t{0}));
  for (; candidate != by_hash.end() && candidate->first == hash; ++candidate) {
    if (entries[candidate->second].name == name) return candidate->second;
  }
  return std::nullopt;
}

std::optional<std::size_t> Header::index_names() {
  by_hash = sorted_hashes(entries);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const auto [hash, index] = by_hash[i];
    if (hash == by_hash[i - 1].first && find(entries[index].name) != index) return index;
  }
  return std::nullopt;
}

Header::Header(const Source& source, std::uint64_t max_bytes, bool recover) {
  HeaderParser(source, *this).parse(max_bytes, recover);
}

}  // namespace modelkeep::safetensors
