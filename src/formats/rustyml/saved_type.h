#pragma once

// How RustyML's classical models map to modelkeep's kinds.
//
// RustyML saves a model as the members of its Rust struct, one after another, with nothing to say which
// struct it is. A SavedType lists those members in order, each with a Wire that reads, checks and writes it,
// and with the field of the kind that it becomes. One list thus drives both directions. Where moving members
// to fields is not enough, the type has a `decode` and an `encode` function for the rest. The files named
// *_types.cpp hold the lists, read_model.cpp and write_model.cpp follow them, and recognition.cpp finds out
// which one a file fits.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "formats/rustyml/release.h"
#include "formats/rustyml/wire.h"
#include "io/byte_sink.h"
#include "modelkeep/model.h"

namespace modelkeep::rustyml {

/// A field of one of RustyML's structs. It is called a member to keep it apart from the fields of a kind.
struct Member {
  std::string_view name;
  WirePtr wire;
  /// The kind's field that holds it. If empty, it is kept under `training` by its own name.
  std::string_view field = {};
  /// What to write for a model that lacks it, such as one from another library.
  Value fallback = {};
  /// Whether fitting fills it. A model has either all such members or none, except for the early ones.
  bool learned = false;
  /// Whether a fit sets it before it can still fail, so that an unfitted model may have it.
  bool early = false;
};

/// A setting of the fit, kept under `training`.
Member setting(std::string_view name, WirePtr wire, Value fallback = {});
/// A setting that affects answers, and so is a field of the kind.
Member parameter(std::string_view name, WirePtr wire, std::string_view field, Value fallback);
/// An Option that fitting fills. Without `field`, the type's `decode` and `encode` must look after it.
Member learned(std::string_view name, WirePtr wire, std::string_view field = {});
/// An Option that fitting fills but that no answer depends on, kept under `training`.
Member history(std::string_view name, WirePtr wire, Value fallback);
/// A count that is 0 until fitting.
Member learned_count(std::string_view name, std::string_view field = {}, Value fallback = {});

/// Marks a learned member as `early`.
Member set_early(Member member);

/// A model while it is put together from a file. When a type's `decode` gets it, each member already stands
/// in `fields` or in `training`.
struct Decoding {
  Release release;
  /// False if the release is only assumed.
  bool release_stated;
  bool fitted;
  std::string type;
  /// Whether the model is unfitted but has some learned members.
  bool after_failed_fit = false;
  std::string kind = {};
  Record fields = {};
  Record training = {};
  Record origin = {};
  std::vector<std::string> warnings = {};

  /// Removes a member from `training` and returns it, or null if it is not there.
  Value take(std::string_view name);
};

/// A file's members while they are worked out from a model. A field of the model that nothing has read by the
/// end is refused, so that nothing which affects answers is dropped in silence.
struct Encoding {
  Release release;
  const Model& model;
  Fields fields;
  const Record& training;
  const Record& origin;
  bool fitted;
  /// The release that the model came from, if it came from RustyML.
  std::optional<Release> source;
  Record members = {};
  std::vector<std::string> warnings = {};
  /// Fields that the file has no place for, but whose absence changes no answer that RustyML can give.
  std::vector<std::string> left_out = {};

  /// Whether the model came from 0.13 or older and goes to 0.14 or later.
  [[nodiscard]] bool migrating() const {
    return source && source->is_before_0_14() && !release.is_before_0_14();
  }
  [[nodiscard]] bool from_json() const { return source && *source <= newest_json_release; }

  /// Refuses the model unless a text field is absent or has its default value, `usual`.
  void expect_default(std::string_view field, std::string_view usual);
  /// Refuses the model if a flag that is false by default is set.
  void expect_unset(std::string_view field);
  /// Accepts a field that the file has no place for, with a warning.
  void leave_out(std::string_view field);
  /// If the model lacks an array that RustyML stores but never predicts with, fills it with `value`.
  void fill_absent(std::string_view member, Shape shape, double value);
};

/// One of RustyML's model types, as one release saves it.
struct SavedType {
  std::string_view name;
  /// The kinds that it can hold. A file opens as the first unless `decode` picks another.
  std::vector<std::string_view> kinds;
  /// A field that a model has if and only if it is fitted.
  std::string_view fitted_field;
  /// In file order.
  std::vector<Member> members;
  /// What the two directions need beyond moving each member to or from its field.
  void (*decode)(Decoding& decoding) = nullptr;
  void (*encode)(Encoding& encoding) = nullptr;
  /// Checks rules that span several members, in both directions. Throws InvalidInput with a member's name.
  void (*check)(const Record& members, Release release) = nullptr;
  /// Where two types share a kind, says whether this is the one to write a model as.
  bool (*suits)(Fields& fields) = nullptr;
  /// Whether 0.13 and 0.14 lay the type out differently.
  bool changed_in_0_14 = false;
};

[[nodiscard]] const std::vector<SavedType>& types_of(Release release);

// Each family's types in a release.
std::vector<SavedType> linear_types(Release release);
std::vector<SavedType> kernel_types(Release release);
std::vector<SavedType> neighbor_types(Release release);
std::vector<SavedType> tree_types(Release release);
std::vector<SavedType> cluster_types(Release release);
std::vector<SavedType> projection_types(Release release);
std::vector<SavedType> scaler_types(Release release);

/// A file that was read as one type.
struct Parsed {
  Model model;
  /// The type's name, and for KNN the label type where it is known, as in "KNN:i32".
  std::string type;
  Release release;
  /// Held back, since they apply only if no other type fits the file too.
  std::vector<std::string> warnings;
  bool after_failed_fit = false;
};

/// Makes the model from members that have passed their wires' checks. Throws an Error that names the member.
Parsed assemble_model(const SavedType& type, const Record& members, Decoding decoding);

/// Reads every byte and checks every rule. Throws CorruptFile.
Parsed read_model(const SavedType& type, Attempt& attempt, Release release, bool release_stated);

/// Throws UnsupportedFormat, before any output, for a model that the type cannot hold.
void write_model(const SavedType& type, const Model& model, Release release, ByteSink& sink);

/// The extent of a tensor member's axis.
[[nodiscard]] std::size_t extent_of(const Record& members, std::string_view name, std::size_t axis = 0);

}  // namespace modelkeep::rustyml
