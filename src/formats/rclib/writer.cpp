// Writes an rclib file. file_fields.h lists the fields in their order as calls on a FieldIo, and the
// FieldWriter here answers each call by writing that field, or by refusing it if the chosen version cannot
// hold it.

#include <fmt/format.h>

#include <algorithm>

#include "core/optional_field.h"
#include "core/text.h"
#include "formats/rclib/codec.h"
#include "formats/rclib/file_fields.h"
#include "io/byte_writer.h"
#include "kernels/transpose.h"
#include "models/reservoir/limits.h"

namespace modelkeep::rclib {
namespace {

/// What the FieldWriters of one file share. `lowest_version` makes a pass too, whose bytes are thrown away,
/// just to learn which version the fields need.
struct Pass {
  ByteWriter out;
  std::uint32_t version;
  bool writes_matrices;      ///< False when the bytes are thrown away, to save transposing them.
  std::uint32_t needed = 1;  ///< The oldest version that can hold the fields so far.
};

class FieldWriter : public FieldIo {
 public:
  FieldWriter(Pass& pass, Record record) : pass_(&pass), out_(&pass.out), record_(std::move(record)) {}

  void scalar(std::string_view name, Scalar type) override {
    const Value& value = record_.at(name);
    switch (type) {
      case Scalar::flag: out_->flag(name, value.boolean()); break;
      case Scalar::i32: out_->write(static_cast<std::int32_t>(value.integer())); break;
      case Scalar::u32: out_->write(static_cast<std::uint32_t>(value.unsigned_integer())); break;
      case Scalar::u64: out_->write(value.unsigned_integer()); break;
      case Scalar::f64: out_->write(value.number()); break;
    }
  }

  void code(std::string_view name, std::span<const std::string_view> choices) override {
    const std::string& text = record_.at(name).text();
    const auto found = std::ranges::find(choices, text);
    if (found == choices.end()) out_->refuse(name, "rclib has no code for " + in_quotes(text));
    out_->write(static_cast<std::uint8_t>(found - choices.begin()));
  }

  bool stores(std::string_view name, std::uint32_t version, const Value& implied) override {
    if (optional_field(record_, name) == nullptr) record_.set(std::string(name), implied);
    const Value& value = record_.at(name);
    const bool is_implied =
        implied.type() == ValueType::number ? value.number() == implied.number() : value == implied;
    if (!is_implied) require(version, name, value_text(value));
    return pass_->version >= version;
  }

  bool follows(std::string_view name, std::uint32_t version) override {
    const bool present = optional_field(record_, name) != nullptr;
    if (!present) require(version, name, "a model without one");
    if (pass_->version >= version) out_->flag(name, present);
    return present;
  }

  void row(std::string_view name) override {
    const Tensor& values = record_.at(name).tensor();
    write_extents(name, {1, values.size()});
    out_->put(values.bytes());
  }

  void matrix(std::string_view name, std::size_t /*columns*/) override {
    const Tensor& values = record_.at(name).tensor();
    write_extents(name, values.shape());
    if (!pass_->writes_matrices) return;
    // Transposing a few columns at a time avoids a second copy of a large matrix.
    constexpr std::size_t columns_at_once = 64;
    const kernels::MatrixView whole = kernels::view_of(values);
    for (std::size_t first = 0; first < whole.columns; first += columns_at_once) {
      const std::size_t count = std::min(columns_at_once, whole.columns - first);
      out_->put(kernels::transposed_tensor({whole.values + first, whole.rows, count, whole.stride}).bytes());
    }
  }

  std::size_t column_count(std::string_view /*name*/, std::string_view matrix) override {
    const std::size_t columns = record_.at(matrix).tensor().shape()[1];
    out_->write(static_cast<std::int32_t>(columns));
    return columns;
  }

  void sparse(std::string_view name) override {
    const Record& weights = record_.at(name).record();
    const std::size_t side = weights.at("offsets").tensor().size() - 1;
    write_extents(name, {side, side, weights.at("values").tensor().size()});
    for (const std::string_view part : {"offsets", "sources", "values"})
      out_->put(weights.at(part).tensor().bytes());
  }

  void indices(std::string_view name) override {
    const Tensor& listed = record_.at(name).tensor();
    out_->write(static_cast<std::uint32_t>(listed.size()));
    out_->put(listed.bytes());
  }

  void baselines(std::string_view name) override {
    const Record& stored = record_.at(name).record();
    const auto keys = stored.at("keys").tensor().values<std::int32_t>();
    const auto counts = stored.at("counts").tensor().values<std::uint32_t>();
    auto rewards = stored.at("rewards").tensor().values<double>();
    out_->write(static_cast<std::uint32_t>(keys.size()));
    for (std::size_t i = 0; i < keys.size(); ++i) {
      out_->write(keys[i]);
      out_->write(counts[i]);
      out_->put(std::as_bytes(rewards.first(counts[i])));
      rewards = rewards.subspan(counts[i]);
    }
  }

  void record(std::string_view name, FunctionRef<void(FieldIo&)> describe) override {
    const auto scope = out_->enter(name);
    FieldWriter nested(*pass_, record_.at(name).record());
    describe(nested);
  }

  void component(std::string_view name, std::span<const Component> kinds) override {
    const auto scope = out_->enter(name);
    write_component(record_.at(name).record(), kinds);
  }

  void components(std::string_view name, std::span<const Component> kinds) override {
    const List& items = record_.at(name).list();
    out_->write(static_cast<std::uint32_t>(items.size()));
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto scope = out_->enter(name, i);
      write_component(items[i].record(), kinds);
    }
  }

 private:
  /// Notes that `what`, the value of the field `name`, needs at least `version`, and refuses if this is
  /// older.
  void require(std::uint32_t version, std::string_view name, std::string_view what) {
    if (pass_->version < version) {
      out_->refuse(name, fmt::format("rclib version {} cannot hold {}; that needs version {} or later",
                                     pass_->version, what, version));
    }
    pass_->needed = std::max(pass_->needed, version);
  }

  void write_extents(std::string_view name, const Shape& extents) {
    for (const std::size_t extent : extents) {
      if (extent > reservoir::max_int32)
        out_->refuse(name, fmt::format("rclib holds no side longer than {}", reservoir::max_int32));
      out_->write(static_cast<std::int64_t>(extent));
    }
  }

  void write_component(const Record& fields, std::span<const Component> kinds) {
    const Component& kind = *std::ranges::find(kinds, fields.at("type").text(), &Component::type);
    require(kind.first_version, "type", in_quotes(kind.type));
    out_->write(static_cast<std::uint32_t>(kind.tag.size()));
    out_->put(bytes_of(kind.tag));
    FieldWriter nested(*pass_, fields);
    kind.describe(nested);
  }

  Pass* pass_;
  ByteWriter* out_;
  Record record_;
};

class NoSink : public ByteSink {
 public:
  void write(std::span<const std::byte> /*bytes*/) override {}
};

std::uint32_t run(Pass pass, const Record& network) {
  pass.out.put(bytes_of(magic));
  pass.out.write(pass.version);
  FieldWriter writer(pass, network);
  describe_network(writer);
  pass.out.flush();
  return pass.needed;
}

}  // namespace

std::uint32_t lowest_version(const Record& network) {
  NoSink nowhere;
  return run({ByteWriter(nowhere), newest_version, false}, network);
}

void write_file(const Record& network, std::uint32_t version, ByteSink& sink) {
  run({ByteWriter(sink), version, true}, network);
}

}  // namespace modelkeep::rclib
