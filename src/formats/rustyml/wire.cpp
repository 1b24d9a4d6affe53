// The wires of single values, options and enums. array_wires.cpp has those of arrays.

#include "formats/rustyml/wire.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "formats/rustyml/postcard.h"

namespace modelkeep::rustyml {
namespace {

class Flag final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    bool value = false;
    attempt.in.flag(name, value);
    return value;
  }
  void check(const Value& value, Extents& /*extents*/) const override { (void)value.boolean(); }
  void write(ByteWriter& out, std::string_view name, const Value& value) const override {
    out.flag(name, value.boolean());
  }
};

class Count final : public Wire {
 public:
  Count(std::uint64_t min, std::uint64_t max, char extent) : min_(min), max_(max), extent_(extent) {}

  Value read(Attempt& attempt, std::string_view name) const override {
    return postcard::read_varint(attempt.in, name);
  }
  [[nodiscard]] Value from_json(const Value& value) const override { return value.unsigned_integer(); }
  void check(const Value& value, Extents& extents) const override {
    const std::uint64_t found = value.unsigned_integer();
    if (found < min_) throw InvalidInput(fmt::format("expected at least {}, found {}", min_, found));
    if (found > max_) throw InvalidInput(fmt::format("expected at most {}, found {}", max_, found));
    if (extent_ != 0) bind_extent(extents, extent_, found);
  }
  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    postcard::write_varint(out, value.unsigned_integer());
  }

 private:
  std::uint64_t min_;
  std::uint64_t max_;
  char extent_;
};

class CountOrZero final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    const std::uint64_t found = postcard::read_varint(attempt.in, name);
    return found == 0 ? Value() : Value(found);
  }
  [[nodiscard]] Value from_json(const Value& value) const override {
    return value.unsigned_integer() == 0 ? Value() : Value(value.unsigned_integer());
  }
  void check(const Value& value, Extents& /*extents*/) const override {
    if (!value.is_null() && value.unsigned_integer() == 0) throw InvalidInput("expected at least 1, found 0");
  }
  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    postcard::write_varint(out, value.is_null() ? 0 : value.unsigned_integer());
  }
};

void check_in_range(const Value& value, const Range& range) {
  if (!range.contains(value.number())) throw InvalidInput(expected_found(range.text(), value_text(value)));
}

class Number final : public Wire {
 public:
  explicit Number(std::optional<Range> range) : range_(range) {}

  Value read(Attempt& attempt, std::string_view name) const override { return attempt.in.read<double>(name); }
  [[nodiscard]] Value from_json(const Value& value) const override { return value.number(); }
  void check(const Value& value, Extents& /*extents*/) const override {
    (void)value.number();
    if (range_) check_in_range(value, *range_);
  }
  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    out.write(value.number());
  }

 private:
  std::optional<Range> range_;
};

class Interval final : public Wire {
 public:
  explicit Interval(Range range) : range_(range) {}

  Value read(Attempt& attempt, std::string_view name) const override {
    return List{attempt.in.read<double>(name), attempt.in.read<double>(name)};
  }
  void check(const Value& value, Extents& /*extents*/) const override {
    const List& ends = value.list();
    if (ends.size() != 2) throw InvalidInput(expected_found("two numbers", value_text(value)));
    for (const Value& end : ends) check_in_range(end, range_);
    if (ends[0].number() >= ends[1].number()) {
      throw InvalidInput(
          fmt::format("expected a rising range, found {} to {}", ends[0].number(), ends[1].number()));
    }
  }
  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    for (const Value& end : value.list()) out.write(end.number());
  }

 private:
  Range range_;
};

class Option final : public Wire {
 public:
  explicit Option(WirePtr content) : content_(std::move(content)) {}

  Value read(Attempt& attempt, std::string_view name) const override {
    return postcard::read_option(attempt.in, name) ? content_->read(attempt, name) : Value();
  }
  [[nodiscard]] Value from_json(const Value& value) const override {
    return value.is_null() ? value : content_->from_json(value);
  }
  void check(const Value& value, Extents& extents) const override {
    if (!value.is_null()) content_->check(value, extents);
  }
  void write(ByteWriter& out, std::string_view name, const Value& value) const override {
    out.flag(name, !value.is_null());
    if (!value.is_null()) content_->write(out, name, value);
  }

 private:
  WirePtr content_;
};

class Choice final : public Wire {
 public:
  explicit Choice(std::vector<Variant> variants) : variants_(std::move(variants)) {}

  Value read(Attempt& attempt, std::string_view name) const override {
    const Variant& variant = variants_[postcard::read_variant(attempt.in, name, variants_.size())];
    if (variant.parts.empty()) return variant.name;
    if (variant.parts[0].name.empty())
      return make_variant(variant.name, variant.parts[0].wire->read(attempt, name));
    const auto inside = attempt.in.enter(name);
    Record parts;
    for (const Part& part : variant.parts)
      parts.set(std::string(part.name), part.wire->read(attempt, part.name));
    return make_variant(variant.name, std::move(parts));
  }

  [[nodiscard]] Value from_json(const Value& value) const override {
    const Variant& variant = variants_[position_of(value)];
    if (variant.parts.empty()) return variant.name;
    Record parts;
    for (const Part& part : variant.parts)
      parts.set(std::string(part.name), part.wire->from_json(part_of(value, part)));
    return make_variant(variant.name, variant.parts[0].name.empty() ? parts.at("") : Value(parts));
  }

  void check(const Value& value, Extents& extents) const override {
    for (const Part& part : variants_[position_of(value)].parts) {
      try {
        part.wire->check(part_of(value, part), extents);
      } catch (Error& error) {
        nest_field(error, part.name);
        throw;
      }
    }
  }

  void write(ByteWriter& out, std::string_view name, const Value& value) const override {
    const std::size_t position = position_of(value);
    postcard::write_varint(out, position);
    for (const Part& part : variants_[position].parts) part.wire->write(out, name, part_of(value, part));
  }

 private:
  static const Value& part_of(const Value& value, const Part& part) {
    return part.name.empty() ? variant_content(value) : variant_content(value).record().at(part.name);
  }

  [[nodiscard]] std::size_t position_of(const Value& value) const {
    const auto match = std::ranges::find(variants_, variant_name(value), &Variant::name);
    if (match != variants_.end()) return static_cast<std::size_t>(match - variants_.begin());
    std::vector<std::string> names;
    names.reserve(variants_.size());
    for (const Variant& variant : variants_) names.emplace_back(variant.name);
    throw InvalidInput(expected_found(listing(names), value_text(value)));
  }

  std::vector<Variant> variants_;
};

}  // namespace

WirePtr flag() { return std::make_shared<Flag>(); }
WirePtr count(std::uint64_t min, char extent) {
  return std::make_shared<Count>(min, postcard::max_u64, extent);
}
WirePtr count_up_to(std::uint64_t largest) { return std::make_shared<Count>(0, largest, 0); }
WirePtr count_or_zero() { return std::make_shared<CountOrZero>(); }
WirePtr any_number() { return std::make_shared<Number>(std::nullopt); }
WirePtr number(Range range) { return std::make_shared<Number>(range); }
WirePtr interval(Range range) { return std::make_shared<Interval>(range); }
WirePtr option(WirePtr wire) { return std::make_shared<Option>(std::move(wire)); }
WirePtr choice(std::vector<Variant> variants) { return std::make_shared<Choice>(std::move(variants)); }

std::string_view variant_name(const Value& value) {
  if (value.type() == ValueType::text) return value.text();
  if (value.type() == ValueType::record && value.record().size() == 1) return value.record().begin()->name;
  return {};
}

const Value& variant_content(const Value& value) { return value.record().at(variant_name(value)); }

Value make_variant(std::string_view name, Value content) {
  return Record{{std::string(name), std::move(content)}};
}

}  // namespace modelkeep::rustyml
