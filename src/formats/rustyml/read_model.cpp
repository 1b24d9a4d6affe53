// Reads a file's members in the order that a SavedType lists them, checks them, and puts the model together.
// Checks that run after the reading report the offset at which the member at fault began.

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <utility>

#include "formats/rustyml/saved_type.h"

namespace modelkeep::rustyml {
namespace {

/// Bytes that were never a float nearly always read as an absurdly small or large one. The two ends of the
/// range are exempt, since programs do name them.
void refuse_odd_numbers(const Value& setting) {
  if (setting.type() == ValueType::list) {
    for (const Value& item : setting.list()) refuse_odd_numbers(item);
  } else if (setting.type() == ValueType::record) {
    for (const Field& part : setting.record()) refuse_odd_numbers(part.value);
  } else if (setting.type() == ValueType::number) {
    using Double = std::numeric_limits<double>;
    const double size = std::abs(setting.number());
    if (size == 0 || size == Double::min() || size == Double::max() || (size > 1e-100 && size < 1e100))
      return;
    throw InvalidInput(fmt::format(
        "expected a likely setting, found {}, which is taken only with the `type` option (--as in "
        "the command)",
        setting.number()));
  }
}

class ModelReader {
 public:
  ModelReader(const SavedType& type, Attempt& attempt) : type_(&type), attempt_(&attempt) {}

  Parsed read(Release release, bool release_stated) {
    for (const Member& member : type_->members) read_member(member);
    attempt_->in.expect_end();
    try {
      Decoding decoding{release, release_stated, fitted_, std::string(type_->name)};
      check_early_members(decoding);
      return assemble_model(*type_, members_, std::move(decoding));
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      const ErrorPlace& place = error.place();
      throw CorruptFile(error.problem(), {.offset = place.offset ? place.offset : offset_of(place.field),
                                          .field = place.field});
    }
  }

 private:
  void read_member(const Member& member) {
    ByteReader& in = attempt_->in;
    const std::size_t start = offsets_.emplace_back(in.offset());
    Value value = member.wire->read(*attempt_, member.name);
    try {
      member.wire->check(value, extents_);
      if (attempt_->distrusts_odd_settings && !member.learned) refuse_odd_numbers(value);
    } catch (const Error& error) {
      in.fail(join_path(member.name, error.place().field), start, error.problem());
    }
    const bool shows_fit = member.learned && !member.early;
    if (shows_fit && first_learned_.empty()) {
      first_learned_ = member.name;
      fitted_ = !value.is_null();
    } else if (shows_fit && value.is_null() == fitted_) {
      in.fail(member.name, start,
              fitted_ ? fmt::format("expected a value, since {} is fitted, found none", first_learned_)
                      : fmt::format("expected no value, since {} is not fitted, found one", first_learned_));
    }
    members_.set(std::string(member.name), std::move(value));
  }

  /// What a failed fit left behind goes to `origin`, so that the file can be saved as it was.
  void check_early_members(Decoding& decoding) const {
    Record left_behind;
    for (const Member& member : type_->members) {
      const Value& value = members_.at(member.name);
      if (!member.early || value.is_null() != fitted_) continue;
      if (fitted_) {
        throw InvalidInput(fmt::format("expected a value, since {} is fitted, found none", first_learned_),
                           {.field = std::string(member.name)});
      }
      left_behind.set(std::string(member.name), value);
    }
    decoding.after_failed_fit = !left_behind.empty();
    if (decoding.after_failed_fit) decoding.origin.set("failed_fit", std::move(left_behind));
  }

  /// Where the member starts that has this name or holds this field of the kind.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(std::string_view path) const {
    const std::string_view name = path.substr(0, path.find_first_of(".["));
    for (std::size_t i = 0; i < offsets_.size() && !name.empty(); ++i) {
      if (type_->members[i].name == name || type_->members[i].field == name) return offsets_[i];
    }
    return std::nullopt;
  }

  const SavedType* type_;
  Attempt* attempt_;
  Record members_;
  std::vector<std::size_t> offsets_;
  Extents extents_;
  std::string_view first_learned_;
  bool fitted_ = false;
};

}  // namespace

Value Decoding::take(std::string_view name) {
  const Value* found = training.find(name);
  Value value = found == nullptr ? Value() : *found;
  training.erase(name);
  return value;
}

Parsed assemble_model(const SavedType& type, const Record& members, Decoding decoding) {
  if (type.check != nullptr) type.check(members, decoding.release);
  decoding.kind = type.kinds[0];
  for (const Member& member : type.members) {
    if (member.learned && !decoding.fitted) continue;
    Record& home = member.field.empty() ? decoding.training : decoding.fields;
    home.set(std::string(member.field.empty() ? member.name : member.field), members.at(member.name));
  }
  if (type.decode != nullptr) type.decode(decoding);
  if (decoding.after_failed_fit)
    decoding.warnings.push_back(
        fmt::format("this {} was saved after a fit that failed, so it opens as unfitted", type.name));

  Record origin{{"format", "rustyml"}, {"version", decoding.release.text()}, {"type", decoding.type}};
  for (const Field& field : decoding.origin) origin.set(field.name, field.value);
  if (!decoding.training.empty()) decoding.fields.set("training", std::move(decoding.training));
  decoding.fields.set("origin", std::move(origin));
  return {Model(decoding.kind, std::move(decoding.fields)), std::move(decoding.type), decoding.release,
          std::move(decoding.warnings), decoding.after_failed_fit};
}

Parsed read_model(const SavedType& type, Attempt& attempt, Release release, bool release_stated) {
  return ModelReader(type, attempt).read(release, release_stated);
}

}  // namespace modelkeep::rustyml
