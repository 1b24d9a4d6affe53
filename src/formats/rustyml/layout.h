#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "formats/rustyml/release.h"
#include "formats/rustyml/wire.h"
#include "io/byte_sink.h"
#include "modelkeep/model.h"

namespace modelkeep::rustyml {

/// A field of one of the crate's structs.
struct Member {
  std::string_view name;
  WirePtr wire;
  /// The kind's field that holds it. If empty, it is kept under `training` by its own name.
  std::string_view field = {};
  /// Written for a model that lacks it.
  Value fallback = {};
  /// Fitting fills it: such members are all null or all set.
  bool learned = false;
};

Member setting(std::string_view name, WirePtr wire, Value fallback = {});
/// A setting that affects answers, and so is a field of the kind.
Member parameter(std::string_view name, WirePtr wire, std::string_view field, Value fallback);
/// An Option that fitting fills, kept in a field of the kind.
Member learned(std::string_view name, WirePtr wire, std::string_view field = {});
/// An Option that fitting fills, kept under `training`.
Member history(std::string_view name, WirePtr wire, Value fallback);
/// A count that is 0 until fitting.
Member learned_count(std::string_view name, std::string_view field = {}, Value fallback = {});

/// A model while it is put together from a file's members, which start in `fields` or `training`.
struct Decoding {
  Release release;
  /// False if the release is only assumed.
  bool release_stated;
  bool fitted;
  std::string kind;
  std::string type;
  Record fields = {};
  Record training = {};
  Record origin = {};
  std::vector<std::string> warnings = {};

  /// Moves a member out of `training`; null if it is not there.
  Value take(std::string_view name);
};

/// A file's members while they are worked out from a model. A field that nothing reads is refused.
struct Encoding {
  Release release;
  const Model& model;
  Fields fields;
  const Record& training;
  const Record& origin;
  bool fitted;
  /// Whether the model came from 0.13 and goes to a later release.
  bool migrating;
  Record members = {};
  std::vector<std::string> warnings = {};
  /// Fields that the file goes without, although the crate answers as the model does.
  std::vector<std::string> left_out = {};

  /// Refuses the model unless a text field is absent or has its default value, `usual`.
  void expect_default(std::string_view field, std::string_view usual);
  /// Likewise for a flag that is false by default.
  void expect_unset(std::string_view field);
  /// Accepts a field that the file has no place for, with a warning.
  void leave_out(std::string_view field);
  /// Fills a descriptive array that the model lacks.
  void fill_absent(std::string_view member, Shape shape, double value);
};

/// One of the crate's types in one release.
struct Layout {
  std::string_view type;
  /// The first is the usual one.
  std::vector<std::string_view> kinds;
  /// A field that a model has if and only if it is fitted.
  std::string_view witness;
  /// In file order; reading and writing both follow it.
  std::vector<Member> members;
  /// What the two directions need beyond moving each member to or from its field.
  void (*decode)(Decoding& decoding) = nullptr;
  void (*encode)(Encoding& encoding) = nullptr;
  /// Rules that span members, for both directions. Throws InvalidInput with a member's name.
  void (*check)(const Record& members, Release release) = nullptr;
  /// Tells apart the types that share a kind.
  bool (*suits)(Fields& fields) = nullptr;
  /// Whether 0.13 and 0.14 lay the type out differently.
  bool changed_in_0_14 = false;
};

[[nodiscard]] const std::vector<Layout>& layouts_of(Release release);

// Each family's layouts in a release.
std::vector<Layout> linear_layouts(Release release);
std::vector<Layout> kernel_layouts(Release release);
std::vector<Layout> neighbor_layouts(Release release);
std::vector<Layout> tree_layouts(Release release);
std::vector<Layout> cluster_layouts(Release release);
std::vector<Layout> projection_layouts(Release release);
std::vector<Layout> scaler_layouts(Release release);

struct Parsed {
  Model model;
  /// The layout's type, and for KNN the label type where it is known.
  std::string type;
  Release release;
  std::vector<std::string> warnings;
};

/// Reads every byte and checks every rule. Throws CorruptFile.
Parsed read_layout(const Layout& layout, Reading& reading, Release release, bool release_stated);

/// Throws UnsupportedFormat, before any output, for a model that the layout cannot hold.
void write_layout(const Layout& layout, const Model& model, Release release, ByteSink& sink);

/// The extent of a tensor member's axis.
[[nodiscard]] std::size_t extent_of(const Record& members, std::string_view name, std::size_t axis = 0);

}  // namespace modelkeep::rustyml
