#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

// A pickle is a program for a small stack machine, which builds values and calls functions that it names.
// This folder runs that machine with one change: a call is only written down. The result is a graph of Nodes,
// from which a Translator makes a Record. Nothing here can import or call anything.
namespace modelkeep::pickle {

enum class Type : std::uint8_t {
  none,
  boolean,
  integer,
  /// Outside the range of `integer`. The text is what Python's `hex` gives.
  big_integer,
  number,
  text,
  /// A string of Python 2, which may be meant as text or as bytes.
  old_string,
  bytes,
  bytearray,
  tuple,
  list,
  dict,
  set,
  frozenset,
  /// A class or function that Python would have imported. The text is "module.name".
  global,
  call,
  /// A reference to something outside the pickle, such as a PyTorch storage. Its one item says to what.
  persistent,
};

struct Node;
using Nodes = std::vector<const Node*>;

/// What Python would have called, and what it would then have done to the result.
struct Call {
  const Node* callable = nullptr;
  /// A tuple.
  const Node* arguments = nullptr;
  /// These two are null if the pickle gives none.
  const Node* keywords = nullptr;
  const Node* state = nullptr;
  /// What was appended.
  Nodes items = {};
  /// What was set, as keys and values in turn.
  Nodes entries = {};
};

struct Node {
  Type type = Type::none;
  /// The offset in the pickle of the instruction that made it.
  std::size_t offset = 0;
  /// Of an integer, or 0 or 1 for a boolean.
  std::int64_t integer = 0;
  double number = 0;
  /// The content of text or bytes of any sort, or a global's name.
  std::string_view text = {};
  /// The members of a container. Those of a dict are its keys and values in turn.
  Nodes items = {};
  std::unique_ptr<Call> call = {};

  [[nodiscard]] bool is_text() const { return type == Type::text || type == Type::old_string; }
  [[nodiscard]] bool is_text(std::string_view wanted) const { return is_text() && text == wanted; }
  [[nodiscard]] bool is_sequence() const { return type == Type::tuple || type == Type::list; }
  [[nodiscard]] bool is_tuple_of(std::size_t size) const {
    return type == Type::tuple && items.size() == size;
  }
  [[nodiscard]] const Node& at(std::size_t index) const { return *items.at(index); }
  /// The name of the global that this node calls. Empty if it is no such call.
  [[nodiscard]] std::string_view called() const {
    return call && call->callable->type == Type::global ? call->callable->text : std::string_view();
  }
  /// The arguments, if this is a call of the global `name` to whose result nothing more is done. Else null.
  [[nodiscard]] const Node* arguments_of(std::string_view name) const {
    const bool plain = called() == name && call->keywords == nullptr && call->state == nullptr &&
                       call->items.empty() && call->entries.empty();
    return plain ? call->arguments : nullptr;
  }
};

}  // namespace modelkeep::pickle
