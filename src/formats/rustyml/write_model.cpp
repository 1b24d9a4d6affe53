// Works out a SavedType's members from a model and writes them. All the checks run before the first byte goes
// out, and they are the checks of reading, so a file that is written can be read back.

#include <fmt/format.h>

#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/rustyml/saved_type.h"

namespace modelkeep::rustyml {
namespace {

const Record& record_or_empty(Fields& fields, std::string_view name) {
  static const Record empty;
  const Value* value = fields.find(name);
  return value == nullptr ? empty : value->record();
}

bool fits(const Member& member, const Value& value) {
  try {
    Extents unbound;
    member.wire->check(value, unbound);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// A member's value before the type's `encode` runs. A model from another library may have a `training` entry
/// of the same name that means something else, and the JSON releases allowed settings that later ones do not.
/// So for those, an entry that does not suit the member is ignored.
Value initial_value(const Member& member, Encoding& encoding) {
  if (member.learned && !encoding.fitted) {
    const Value* failed_fit = member.early ? encoding.origin.find("failed_fit") : nullptr;
    const Value* left_behind = failed_fit != nullptr ? failed_fit->record().find(member.name) : nullptr;
    return left_behind != nullptr ? *left_behind : Value();
  }
  const Value* value =
      member.field.empty() ? encoding.training.find(member.name) : encoding.fields.find(member.field);
  if (value == nullptr || value->is_null()) return member.fallback;
  const bool trusted = encoding.source && !encoding.from_json();
  return trusted || !member.field.empty() || fits(member, *value) ? *value : member.fallback;
}

void check_members(const SavedType& type, const Encoding& encoding) {
  Extents extents;
  for (const Member& member : type.members) {
    try {
      const Value& value = encoding.members.at(member.name);
      if (member.learned && encoding.fitted && value.is_null())
        throw InvalidInput("expected a value, found none");
      member.wire->check(value, extents);
    } catch (Error& error) {
      nest_field(error, member.field.empty() ? member.name : member.field);
      throw;
    }
  }
  if (type.check != nullptr) type.check(encoding.members, encoding.release);
}

void refuse_unread_fields(const Fields& fields) {
  try {
    fields.finish();
  } catch (const UnsupportedFormat& error) {
    throw InvalidInput("it has no such field", error.place());
  }
}

Encoding encoding_of(const SavedType& type, const Model& model, Release release) {
  Fields fields(model.fields());
  const Record& training = record_or_empty(fields, "training");
  const Record& origin = record_or_empty(fields, "origin");
  const bool fitted = fields.has(type.fitted_field);
  Encoding encoding{release, model, std::move(fields), training, origin, fitted, release_of_origin(model)};

  for (const Member& member : type.members) {
    encoding.members.set(std::string(member.name), initial_value(member, encoding));
  }
  if (type.encode != nullptr) type.encode(encoding);
  encoding.leave_out("inputs");
  encoding.leave_out("targets");
  encoding.fields.find("probes");
  refuse_unread_fields(encoding.fields);
  check_members(type, encoding);
  return encoding;
}

Encoding encode_or_refuse(const SavedType& type, const Model& model, Release release) {
  try {
    return encoding_of(type, model, release);
  } catch (const Error& error) {
    const std::string problem =
        fmt::format("the {} of RustyML {} cannot hold this: {}", type.name, release.text(), error.problem());
    throw UnsupportedFormat(problem, error.place());
  }
}

}  // namespace

void Encoding::expect_default(std::string_view field, std::string_view usual) {
  if (fields.text(field, usual) != usual) fields.refuse(field, in_quotes(usual));
}

void Encoding::expect_unset(std::string_view field) {
  if (fields.flag(field, false)) fields.refuse(field, "false");
}

void Encoding::leave_out(std::string_view field) {
  const Value* value = fields.find(field);
  if (value != nullptr && *value != Value(false)) left_out.emplace_back(field);
}

void Encoding::fill_absent(std::string_view member, Shape shape, double value) {
  if (!members.at(member).is_null()) return;
  std::vector<double> values(checked_product(shape).value_or(0), value);
  members.set(std::string(member), Tensor(std::move(values), std::move(shape)));
}

void write_model(const SavedType& type, const Model& model, Release release, ByteSink& sink) {
  const Encoding encoding = encode_or_refuse(type, model, release);
  ByteWriter out(sink);
  for (const Member& member : type.members)
    member.wire->write(out, member.name, encoding.members.at(member.name));
  out.flush();
  for (const std::string& warning : encoding.warnings) warn(warning);
  if (!encoding.left_out.empty()) {
    warn(fmt::format("RustyML's {} has no place for {}; the file goes without", type.name,
                     listing(encoding.left_out)));
  }
}

}  // namespace modelkeep::rustyml
