#pragma once

// Reads the large JSON documents in which other libraries save their models. These are mostly long arrays of
// numbers, so such an array is kept as one run of doubles, and not as a Value for each number as `parse_json`
// would keep it. The values lie in one flat list, parents before children, so nothing recurses, however deep
// the document nests. UBJSON, a binary spelling of JSON, is read into the same form by XGBoost's format.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/file.h"

namespace modelkeep {

enum class JsonType : std::uint8_t { null, boolean, integer, real, text, array, object };

class JsonNode;

class JsonDocument {
 public:
  explicit JsonDocument(std::size_t max_depth) : max_depth_(max_depth) {}

  /// The nodes point into the document, which must stay where it is while they are used.
  [[nodiscard]] JsonNode root() const;

  /// Makes room for what an input of this size usually holds. Growing step by step would touch three times
  /// the memory, which takes longer than the parsing.
  void expect_input_of(std::size_t bytes);

  // A parser calls these in the order of its input, with `key` before each member of an object.

  void key(std::string_view name);
  /// Throws UnsupportedFormat past the greatest depth.
  void open(JsonType array_or_object);
  void close();
  void add_null() { add(JsonType::null); }
  void add_text(std::string_view text);
  /// `type` is `boolean`, `integer` or `real`.
  void add_number(double number, JsonType type);
  /// Adds an array of `count` numbers of one type, and returns them to be filled in.
  [[nodiscard]] std::span<double> add_numbers(std::size_t count, JsonType type);

 private:
  friend class JsonNode;
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  /// A part of `texts_` or of `numbers_`.
  struct Run {
    std::size_t first = 0;
    std::size_t count = 0;
  };
  struct Entry {
    JsonType type = JsonType::null;
    /// For an array that holds only numbers and booleans, the widest type among them. They are then in `run`
    /// and have no entries of their own. It is `null` for everything else.
    JsonType packed = JsonType::null;
    std::size_t parent = none;
    /// The entry after this one and all that it holds.
    std::size_t end = 0;
    Run key = {};
    Run run = {};
  };

  Entry& add(JsonType type);
  Run store(std::string_view text);

  std::vector<Entry> entries_;
  std::vector<double> numbers_;
  std::string texts_;
  Run next_key_;
  /// The array or object that is being filled.
  std::size_t open_ = none;
  std::size_t depth_ = 0;
  std::size_t max_depth_;
};

/// One value of a document. A getter that finds another type throws CorruptFile with the value's path.
class JsonNode {
 public:
  [[nodiscard]] JsonType type() const;
  [[nodiscard]] bool is(JsonType wanted) const { return type() == wanted; }
  /// The name of a member of an object.
  [[nodiscard]] std::string_view key() const;

  /// A member of an object. The search is linear, so go through `items` if there may be many.
  [[nodiscard]] std::optional<JsonNode> find(std::string_view name) const;
  /// A member that must be there.
  [[nodiscard]] JsonNode operator[](std::string_view name) const;
  /// The items of an array, or the members of an object.
  [[nodiscard]] std::vector<JsonNode> items() const;

  [[nodiscard]] std::string_view text() const;
  /// A boolean counts as 0 or 1. Integers are exact up to 2^53.
  [[nodiscard]] double number() const;
  [[nodiscard]] std::int64_t integer(std::int64_t low, std::int64_t high) const;

  /// For an array of only numbers and booleans, the widest type among them (`boolean` if it is empty).
  [[nodiscard]] std::optional<JsonType> number_type() const;
  /// The items of such an array, of which there must be `count` if that is given.
  [[nodiscard]] std::span<const double> numbers(std::optional<std::size_t> count = {}) const;
  /// The same, if all are whole numbers from `low` to `high`.
  [[nodiscard]] std::vector<std::int32_t> integers(std::int32_t low, std::int32_t high,
                                                   std::optional<std::size_t> count = {}) const;

  /// Such as "trees[3].left".
  [[nodiscard]] std::string path() const;
  [[noreturn]] void fail(std::string problem) const;
  /// Fails with "expected ..., found" and the value.
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  friend class JsonDocument;
  JsonNode(const JsonDocument& document, std::size_t entry, std::size_t element = JsonDocument::none)
      : document_(&document), entry_(entry), element_(element) {}
  [[nodiscard]] const JsonDocument::Entry& entry() const { return document_->entries_[entry_]; }

  const JsonDocument* document_;
  std::size_t entry_;
  /// Set for an item of an array of numbers, in which case `entry_` is the array.
  std::size_t element_;
};

/// How a number with a point or an exponent is rounded. Rounding to f64 and then to f32 is not always the
/// same as rounding once.
enum class JsonReals : std::uint8_t { f64, f32 };

/// Reads an array or an object. It also takes a byte order mark, and the bare NaN, Infinity and -Infinity
/// that Python and others write. Throws CorruptFile if the text is damaged or cut off.
[[nodiscard]] JsonDocument read_json_document(std::string_view text, JsonReals reals = JsonReals::f64,
                                              std::size_t max_depth = Limits{}.nesting);

/// The first key of the object with which `head` starts, or as much of it as is there. Empty for other text.
[[nodiscard]] std::string_view first_key_of_json(std::string_view head);

/// Some editors start a text file with a UTF-8 byte order mark.
[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text);

}  // namespace modelkeep
