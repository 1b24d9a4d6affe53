#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/pickle/graph.h"
#include "modelkeep/record.h"

namespace modelkeep::pickle {

inline constexpr std::string_view inert_dict_tag = "pickle.dict";

/// What a pickle may do to the result of a call that is known, besides passing it arguments.
struct Extras {
  bool state = false;
  bool items = false;
  bool entries = false;
};

/// Turns the nodes of a pickle into the values that saving the same Python objects with modelkeep would have
/// stored. It starts out knowing Python's own plain types, and a format teaches it more.
///
/// A call that is not known, or that has arguments which the real library never writes, is kept as inert
/// data: a record under the tag "pickle.object" that says what would have been called, and with what.
class Translator {
 public:
  /// Makes the value of a call, or returns nothing to have it kept as inert data. It must decide that before
  /// it translates any argument.
  using Constructor = std::function<std::optional<Value>(const Call& call)>;

  /// The graph must outlive the translator, and may still grow.
  explicit Translator(Graph& graph);
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;
  ~Translator() = default;

  void know_call(std::string name, Constructor constructor, Extras extras = {});
  /// A global that does no harm where the known calls use it, and perhaps has a value of its own.
  void know_name(std::string name, std::optional<Value> value = {});
  /// How to translate what a persistent ID refers to. Without this, a pickle that has one is refused.
  void know_persistent_ids(std::function<Value(const Node& id)> translate) {
    persistent_ = std::move(translate);
  }

  /// Errors name the field that was being translated.
  [[nodiscard]] Value value(const Node& node);
  /// The value of a node that will be stored under a name, or at a position, in its parent.
  [[nodiscard]] Value member(std::string_view name, const Node& node);
  [[nodiscard]] List list(const Nodes& nodes);
  /// A dict from keys and values in turn: a Record if the keys are text, and otherwise a tagged value.
  [[nodiscard]] Value dict(const Nodes& entries);
  /// The `record` that `dict` made of `entries`, as a list of [key, value], if it holds only numbers and
  /// text. Python saves such a dict as pairs, which release 0.1 can read.
  [[nodiscard]] std::optional<List> single_pairs(const Nodes& entries, const Record& record);
  /// `tag` is "set" or "frozenset".
  [[nodiscard]] Value set(std::string tag, const Nodes& members);
  [[nodiscard]] std::string text(const Node& node);
  /// The content of a bytes object, however the protocol spells it. Empty for any other node.
  [[nodiscard]] std::optional<std::string_view> bytes(const Node& node);
  /// The bytes that the arguments `(text, "latin1")` stand for. Empty for any others.
  [[nodiscard]] std::optional<std::string_view> latin1_bytes(const Node& arguments);
  [[nodiscard]] Value inert_object(const Call& call);

  /// The dotted path of the value that is being translated.
  [[nodiscard]] std::string path();
  /// For work that grows with a node's size but does not go through the functions above. A node that is used
  /// many times is translated as often, so all such work must be paid for.
  void spend(std::uint64_t bytes) { graph_.allowance().spend(bytes); }

  /// The globals that are not known, or whose calls were kept as inert data, in the pickle's order.
  [[nodiscard]] std::vector<std::string> unknown_globals() const;

 private:
  struct Known {
    Constructor constructor;
    Extras extras;
    std::optional<Value> value;
  };
  /// A node whose translation has begun, and the length of the path at that time.
  struct Open {
    const Node* node;
    std::size_t path_length;
  };

  Value compound(const Node& node);
  Value of_global(const Node& node);
  Value of_call(const Node& node);
  template <class Result>
  Result members(std::string_view name, const Nodes& nodes, Result (Translator::*translate)(const Nodes&));

  Graph& graph_;
  std::map<std::string, Known, std::less<>> known_;
  std::function<Value(const Node&)> persistent_;
  std::set<std::string_view> kept_inert_;
  std::map<const Node*, std::optional<std::string_view>> decoded_bytes_;
  /// With a dot after each step.
  std::string path_;
  std::vector<Open> open_;
  /// How many of `open_` are, or lie outside, the innermost inert object.
  std::size_t inert_depth_ = 0;
  /// How many inert objects have been made. Two of them can look alike without being equal, so a dict or set
  /// that has one among its keys must be inert too.
  std::size_t inert_count_ = 0;
};

}  // namespace modelkeep::pickle
