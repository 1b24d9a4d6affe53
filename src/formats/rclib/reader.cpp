// Reads an rclib file. file_fields.h lists the fields in their order as calls on a FieldIo, and the
// FieldReader here answers each call by reading that field into a Record. writer.cpp answers the same calls
// by writing.

#include <fmt/format.h>

#include <utility>

#include "core/text.h"
#include "formats/rclib/codec.h"
#include "formats/rclib/file_fields.h"
#include "kernels/transpose.h"
#include "models/reservoir/limits.h"

namespace modelkeep::rclib {
namespace {

constexpr std::size_t max_tag_bytes = 64;

/// Reads the fields of one Record. Each nested record gets a FieldReader of its own.
class FieldReader : public FieldIo {
 public:
  FieldReader(ByteReader& in, std::uint32_t version, std::vector<ErrorPlace>& places)
      : in_(&in), version_(version), places_(&places) {}

  /// Returns `start` with the fields that `describe` lists added to it.
  Record read(FunctionRef<void(FieldIo&)> describe, Record start = {}) {
    FieldReader nested(*in_, version_, *places_);
    nested.record_ = std::move(start);
    describe(nested);
    return std::move(nested.record_);
  }

  void scalar(std::string_view name, Scalar type) override {
    note_place(name);
    switch (type) {
      case Scalar::flag: set(name, read_flag(name)); break;
      case Scalar::i32: set(name, in_->read<std::int32_t>(name)); break;
      case Scalar::u32: set(name, in_->read<std::uint32_t>(name)); break;
      case Scalar::u64: set(name, in_->read<std::uint64_t>(name)); break;
      case Scalar::f64: set(name, in_->read<double>(name)); break;
    }
  }

  void code(std::string_view name, std::span<const std::string_view> choices) override {
    set(name, choices[read_between<std::uint8_t>(name, "a code", 0, choices.size() - 1)]);
  }

  bool stores(std::string_view name, std::uint32_t version, const Value& implied) override {
    if (version_ < version) set(name, implied);
    return version_ >= version;
  }

  bool follows(std::string_view name, std::uint32_t version) override {
    if (version_ < version) return true;
    note_place(name);
    return read_flag(name);
  }

  void row(std::string_view name) override {
    read_extent(name, "a row count", 1);
    set(name, in_->read_tensor(name, DType::f64, {read_extent(name, "a column count")}));
  }

  void matrix(std::string_view name, std::size_t expected_columns) override {
    const std::size_t rows = read_extent(name, "a row count");
    const std::size_t columns = read_extent(name, "a column count", expected_columns);
    set(name,
        kernels::transposed_tensor(kernels::view_of(in_->read_tensor(name, DType::f64, {columns, rows}))));
  }

  std::size_t column_count(std::string_view name, std::string_view /*matrix*/) override {
    return read_between<std::int32_t>(name, "a width", 1, reservoir::max_int32);
  }

  void sparse(std::string_view name) override {
    const std::size_t side = read_extent(name, "a row count");
    read_extent(name, "a column count", side);
    const std::size_t entries = read_extent(name, "a count of entries");
    const auto scope = in_->enter(name);
    Record weights;
    const auto read_part = [&](const char* part, DType dtype, std::size_t count) {
      note_place(part);
      weights.set(part, in_->read_tensor(part, dtype, {count}));
    };
    read_part("offsets", DType::i32, side + 1);
    read_part("sources", DType::i32, entries);
    read_part("values", DType::f64, entries);
    set(name, std::move(weights));
  }

  void indices(std::string_view name) override {
    set(name, in_->read_tensor(name, DType::i32, {in_->read<std::uint32_t>(name)}));
  }

  void baselines(std::string_view name) override {
    note_place(name);
    const auto key_count = in_->read<std::uint32_t>(name);
    const auto scope = in_->enter(name);
    std::vector<std::int32_t> keys;
    std::vector<std::uint32_t> counts;
    std::vector<double> rewards;
    while (keys.size() < key_count) {
      // The file interleaves the three fields, so an error in one of them points at its first entry.
      const bool first = keys.empty();
      if (first) note_place("keys");
      keys.push_back(in_->read<std::int32_t>("keys"));
      if (first) note_place("counts");
      counts.push_back(in_->read<std::uint32_t>("counts"));
      if (first) note_place("rewards");
      for (std::uint32_t i = 0; i < counts.back(); ++i) rewards.push_back(in_->read<double>("rewards"));
    }
    set(name, Record{{"keys", keys}, {"counts", counts}, {"rewards", rewards}});
  }

  void record(std::string_view name, FunctionRef<void(FieldIo&)> describe) override {
    const auto scope = in_->enter(name);
    set(name, read(describe));
  }

  void component(std::string_view name, std::span<const Component> kinds) override {
    const auto scope = in_->enter(name);
    set(name, read_component(kinds));
  }

  void components(std::string_view name, std::span<const Component> kinds) override {
    const std::size_t count = read_between<std::uint32_t>(name, "a count", 1, reservoir::max_reservoirs);
    List items;
    while (items.size() < count) {
      const auto scope = in_->enter(name, items.size());
      items.emplace_back(read_component(kinds));
    }
    set(name, std::move(items));
  }

 private:
  void set(std::string_view name, Value value) { record_.set(std::string(name), std::move(value)); }

  /// Records that the field `name` starts at the next byte.
  void note_place(std::string_view name) { places_->push_back(in_->place(name, in_->offset())); }

  bool read_flag(std::string_view name) {
    bool value = false;
    in_->flag(name, value);
    return value;
  }

  template <class T>
  std::size_t read_between(std::string_view name, std::string_view what, std::size_t low, std::size_t high) {
    note_place(name);
    const std::size_t start = in_->offset();
    const auto value = static_cast<std::int64_t>(in_->read<T>(name));
    if (std::cmp_less(value, low) || std::cmp_greater(value, high)) {
      const std::string expected =
          low == high ? fmt::format("{} of {}", what, low) : fmt::format("{} from {} to {}", what, low, high);
      in_->fail(name, start, expected_found(expected, std::to_string(value)));
    }
    return static_cast<std::size_t>(value);
  }

  std::size_t read_extent(std::string_view name, std::string_view what, std::size_t exactly = any_extent) {
    if (exactly != any_extent) return read_between<std::int64_t>(name, what, exactly, exactly);
    return read_between<std::int64_t>(name, what, 0, reservoir::max_int32);
  }

  Record read_component(std::span<const Component> kinds) {
    const std::size_t start = in_->offset();
    const std::string_view tag =
        text_of(in_->take("type", read_between<std::uint32_t>("type", "a length", 0, max_tag_bytes)));
    std::vector<std::string> known;
    for (const Component& kind : kinds) {
      if (kind.first_version > version_) continue;
      if (kind.tag == tag) return read([&](FieldIo& io) { kind.describe(io); }, {{"type", kind.type}});
      known.emplace_back(kind.tag);
    }
    in_->fail("type", start,
              expected_found(fmt::format("{} in version {}", listing(known), version_), in_quotes(tag)));
  }

  ByteReader* in_;
  std::uint32_t version_;
  std::vector<ErrorPlace>* places_;
  Record record_;
};

std::uint32_t read_header(ByteReader& in) {
  if (const std::string_view found = text_of(in.take("magic", magic.size())); found != magic) {
    in.fail("magic", 0, expected_found(in_quotes(magic), in_quotes(found)));
  }
  const auto version = in.read<std::uint32_t>("version");
  if (version == 0)
    in.fail("version", magic.size(), fmt::format("expected 1 to {}, found 0", newest_version));
  if (version > newest_version) {
    throw UnsupportedFormat(
        fmt::format("this is rclib format version {}, newer than the {} that this release of modelkeep reads",
                    version, newest_version),
        in.place("version", magic.size()));
  }
  return version;
}

}  // namespace

ParsedFile read_file(ByteReader& in) {
  const std::uint32_t version = read_header(in);
  ParsedFile file;
  file.fields = FieldReader(in, version, file.places).read([](FieldIo& io) { describe_network(io); });
  in.expect_end();
  file.fields.set("origin", Record{{"format", "rclib"}, {"version", std::to_string(version)}});
  return file;
}

}  // namespace modelkeep::rclib
