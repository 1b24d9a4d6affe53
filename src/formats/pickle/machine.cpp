// The pickle machine: a stack, marks that divide it, and a memo of values to be used again. It takes the
// instructions of every protocol, since a pickle may mix them, and the comments give each its name in
// Python's pickletools. It does not recurse, and no instruction copies a value, so time and memory follow the
// bytes.

#include <fmt/format.h>

#include <utility>

#include "core/parse_number.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/pickle/graph.h"
#include "formats/pickle/literals.h"
#include "modelkeep/error.h"

namespace modelkeep::pickle {
namespace {

class Machine {
 public:
  Machine(Graph& graph, ByteReader& reader) : graph_(graph), reader_(reader) {}

  const Node& run() {
    constexpr std::size_t steps_between_checks = std::size_t{1} << 16U;
    for (std::size_t step = 1;; ++step) {
      if (step % steps_between_checks == 0) check_cancelled();
      at_ = reader_.offset();
      const auto code = read<std::uint8_t>();
      if (code == '.') return pop();  // STOP
      graph_.allowance().spend(value_bytes);
      if (!run_bookkeeping(code) && !run_number(code) && !run_string(code) && !run_container(code) &&
          !run_call(code))
        fail(fmt::format("0x{:02x} is no instruction of a pickle", code));
    }
  }

 private:
  // Each of these five carries out its own sort of instruction, and returns false for any other.

  bool run_bookkeeping(unsigned code) {
    switch (code) {
      case 0x80: expect_protocol(read<std::uint8_t>()); break;  // PROTO
      case 0x95: read<std::uint64_t>(); break;                  // FRAME
      case '(': marks_.push_back(stack_.size()); break;         // MARK
      case '0': discard(); break;                               // POP
      case '1': pop_to_mark(); break;                           // POP_MARK
      case '2': stack_.push_back(&top()); break;                // DUP
      case 'p': remember(parsed<std::size_t>(line())); break;   // PUT
      case 'q': remember(read<std::uint8_t>()); break;          // BINPUT
      case 'r': remember(read<std::uint32_t>()); break;         // LONG_BINPUT
      case 0x94: remember(remembered_); break;                  // MEMOIZE
      case 'g': recall(parsed<std::size_t>(line())); break;     // GET
      case 'h': recall(read<std::uint8_t>()); break;            // BINGET
      case 'j': recall(read<std::uint32_t>()); break;           // LONG_BINGET
      default: return false;
    }
    return true;
  }

  bool run_number(unsigned code) {
    switch (code) {
      case 'N': push(Type::none); break;                                                           // NONE
      case 0x88: push(Type::boolean).integer = 1; break;                                           // NEWTRUE
      case 0x89: push(Type::boolean); break;                                                       // NEWFALSE
      case 'K': push(Type::integer).integer = read<std::uint8_t>(); break;                         // BININT1
      case 'M': push(Type::integer).integer = read<std::uint16_t>(); break;                        // BININT2
      case 'J': push(Type::integer).integer = read<std::int32_t>(); break;                         // BININT
      case 'I':                                                                                    // INT
      case 'L': push_decimal(line()); break;                                                       // LONG
      case 0x8a: push_binary(counted_bytes<std::uint8_t>()); break;                                // LONG1
      case 0x8b: push_binary(counted_bytes<std::uint32_t>()); break;                               // LONG4
      case 'F': push(Type::number).number = parsed<double>(line()); break;                         // FLOAT
      case 'G': push(Type::number).number = reader_.read<double>(field, std::endian::big); break;  // BINFLOAT
      default: return false;
    }
    return true;
  }

  bool run_string(unsigned code) {
    switch (code) {
      case 'S': push(Type::old_string).text = kept(unquoted(line())); break;          // STRING
      case 'U': push(Type::old_string).text = counted_bytes<std::uint8_t>(); break;   // SHORT_BINSTRING
      case 'T': push(Type::old_string).text = counted_bytes<std::uint32_t>(); break;  // BINSTRING
      case 'V': push(Type::text).text = kept(from_escaped_latin1(line())); break;     // UNICODE
      case 0x8c: push(Type::text).text = counted_bytes<std::uint8_t>(); break;        // SHORT_BINUNICODE
      case 'X': push(Type::text).text = counted_bytes<std::uint32_t>(); break;        // BINUNICODE
      case 0x8d: push(Type::text).text = counted_bytes<std::uint64_t>(); break;       // BINUNICODE8
      case 'C': push(Type::bytes).text = counted_bytes<std::uint8_t>(); break;        // SHORT_BINBYTES
      case 'B': push(Type::bytes).text = counted_bytes<std::uint32_t>(); break;       // BINBYTES
      case 0x8e: push(Type::bytes).text = counted_bytes<std::uint64_t>(); break;      // BINBYTES8
      case 0x96: push(Type::bytearray).text = counted_bytes<std::uint64_t>(); break;  // BYTEARRAY8
      case 0x97:                                                                      // NEXT_BUFFER
      case 0x98:                                                                      // READONLY_BUFFER
        throw UnsupportedFormat("the pickle's buffers were saved outside it", reader_.place(field, at_));
      default: return false;
    }
    return true;
  }

  bool run_container(unsigned code) {
    switch (code) {
      case ')': push(Type::tuple); break;                              // EMPTY_TUPLE
      case 0x85:                                                       // TUPLE1
      case 0x86:                                                       // TUPLE2
      case 0x87: push_all(Type::tuple, pop_last(code - 0x84)); break;  // TUPLE3
      case 't': push_all(Type::tuple, pop_to_mark()); break;           // TUPLE
      case ']': push(Type::list); break;                               // EMPTY_LIST
      case 'l': push_all(Type::list, pop_to_mark()); break;            // LIST
      case 'a': extend(Type::list, pop_last(1)); break;                // APPEND
      case 'e': extend(Type::list, pop_to_mark()); break;              // APPENDS
      case '}': push(Type::dict); break;                               // EMPTY_DICT
      case 'd': push_all(Type::dict, pop_pairs()); break;              // DICT
      case 's': extend(Type::dict, pop_last(2)); break;                // SETITEM
      case 'u': extend(Type::dict, pop_pairs()); break;                // SETITEMS
      case 0x8f: push(Type::set); break;                               // EMPTY_SET
      case 0x90: extend(Type::set, pop_to_mark()); break;              // ADDITEMS
      case 0x91: push_all(Type::frozenset, pop_to_mark()); break;      // FROZENSET
      default: return false;
    }
    return true;
  }

  bool run_call(unsigned code) {
    switch (code) {
      case 'c': stack_.push_back(&global_in_lines()); break;           // GLOBAL
      case 0x93: push_global(pop_last(2)); break;                      // STACK_GLOBAL
      case 0x82: push_extension(read<std::uint8_t>()); break;          // EXT1
      case 0x83: push_extension(read<std::uint16_t>()); break;         // EXT2
      case 0x84: push_extension(read<std::uint32_t>()); break;         // EXT4
      case 'R':                                                        // REDUCE
      case 0x81: push_call(pop_last(2)); break;                        // NEWOBJ
      case 0x92: push_call(pop_last(3)); break;                        // NEWOBJ_EX
      case 'i': push_instance(&global_in_lines()); break;              // INST
      case 'o': push_instance(nullptr); break;                         // OBJ
      case 'b': set_state(pop()); break;                               // BUILD
      case 'P': push_all(Type::persistent, {&text_in_line()}); break;  // PERSID
      case 'Q': push_all(Type::persistent, pop_last(1)); break;        // BINPERSID
      default: return false;
    }
    return true;
  }

  [[noreturn]] void fail(std::string problem) const { reader_.fail(field, at_, std::move(problem)); }

  template <class T>
  T read() {
    return reader_.read<T>(field);
  }

  template <class Count>
  std::string_view counted_bytes() {
    return text_of(reader_.take(field, read<Count>()));
  }

  std::string_view line() {
    const std::size_t length = std::min(text_of(reader_.rest()).find('\n'), reader_.remaining());
    return text_of(reader_.take(field, length + 1)).substr(0, length);
  }

  template <class T>
  T parsed(std::string_view text) const {
    const std::optional<T> number = whole_text_as<T>(text);
    if (!number) fail(expected_found("a number", in_quotes(text)));
    return *number;
  }

  std::string_view kept(std::optional<std::string> text) {
    if (!text) fail("a number or string is malformed");
    return graph_.keep(std::move(*text));
  }

  void expect_protocol(unsigned protocol) const {
    constexpr unsigned newest = 5;
    if (protocol <= newest) return;
    throw UnsupportedFormat(
        expected_found(fmt::format("a protocol up to {}", newest), std::to_string(protocol)),
        reader_.place(field, at_));
  }

  /// How many values lie above the last mark.
  [[nodiscard]] std::size_t reachable() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  Node& top() {
    if (reachable() == 0) fail("an instruction lacks its operand");
    return *stack_.back();
  }

  Node& pop() {
    Node& node = top();
    stack_.pop_back();
    return node;
  }

  void discard() {
    if (reachable() > 0) return stack_.pop_back();
    pop_to_mark();
  }

  Nodes pop_last(std::size_t count) {
    if (reachable() < count) fail("an instruction lacks its operands");
    Nodes nodes(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return nodes;
  }

  Nodes pop_to_mark() {
    if (marks_.empty()) fail("an instruction lacks its mark");
    Nodes nodes = pop_last(reachable());
    marks_.pop_back();
    return nodes;
  }

  Nodes pop_pairs() {
    if (reachable() % 2 != 0) fail("a key lacks its value");
    return pop_to_mark();
  }

  Node& push(Type type) { return *stack_.emplace_back(&graph_.add({.type = type, .offset = at_})); }

  void push_all(Type type, Nodes items) { push(type).items = std::move(items); }

  void remember(std::size_t index) {
    // Python numbers its memo from 0 or 1 without gaps, and a tool that tidies a pickle only leaves some out.
    constexpr std::size_t spare = std::size_t{1} << 20U;
    if (index > at_ + spare) fail(fmt::format("the memo's index {} is too large for this pickle", index));
    if (index >= memo_.size()) {
      graph_.allowance().spend((index - memo_.size()) * sizeof(void*));
      memo_.resize(index + 1);
    }
    if (memo_[index] == nullptr) ++remembered_;
    memo_[index] = &top();
  }

  void recall(std::size_t index) {
    if (index >= memo_.size() || memo_[index] == nullptr)
      fail(fmt::format("the memo has no value {}", index));
    stack_.push_back(memo_[index]);
  }

  void push_decimal(std::string_view digits) {
    // Before protocol 2, a bool is an integer with a leading zero.
    const Type type = digits == "00" || digits == "01" ? Type::boolean : Type::integer;
    if (digits.ends_with('L')) digits.remove_suffix(1);
    if (const auto number = whole_text_as<std::int64_t>(digits)) {
      push(type).integer = *number;
    } else {
      push(Type::big_integer).text = kept(hex_of_decimal(digits));
      // The time that this took grows with the square of the length.
      graph_.allowance().spend(digits.size() * digits.size() / 4);
    }
  }

  void push_binary(std::string_view bytes) {
    if (bytes.size() > sizeof(std::int64_t)) {
      push(Type::big_integer).text = kept(hex_of_binary(bytes));
      return;
    }
    std::int64_t& number = push(Type::integer).integer;
    if (bytes.empty()) return;
    number = static_cast<unsigned char>(bytes.back()) >= 0x80 ? -1 : 0;
    std::memcpy(&number, bytes.data(), bytes.size());
  }

  void extend(Type type, const Nodes& added) {
    Node& target = top();
    if (target.type != type && !target.call) fail("items are added to a value that cannot take them");
    Nodes* items = &target.items;
    if (target.call) items = type == Type::dict ? &target.call->entries : &target.call->items;
    items->insert(items->end(), added.begin(), added.end());
  }

  Node& text_in_line() { return graph_.add({.type = Type::text, .offset = at_, .text = line()}); }

  Node& global_in_lines() {
    const std::string_view module = line();
    return graph_.global(module, line(), at_);
  }

  void push_global(const Nodes& names) {
    if (!names[0]->is_text() || !names[1]->is_text())
      fail("the name of a global is worked out by running code");
    stack_.push_back(&graph_.global(names[0]->text, names[1]->text, at_));
  }

  /// A global that the loading program would have looked up by its number.
  void push_extension(std::uint32_t number) {
    stack_.push_back(&graph_.global("copyreg", fmt::format("extension_{}", number), at_));
  }

  /// Takes the callable, its arguments and perhaps its keywords.
  void push_call(const Nodes& parts) {
    if (parts[1]->type != Type::tuple) fail("the arguments of a call are not a tuple");
    const Node* keywords = parts.size() > 2 ? parts[2] : nullptr;
    push(Type::call).call = std::make_unique<Call>(Call{parts[0], parts[1], keywords});
  }

  /// Calls `callable` with the values above the mark. If it is null, the first of those takes its place.
  void push_instance(const Node* callable) {
    Nodes arguments = pop_to_mark();
    if (callable == nullptr) {
      if (arguments.empty()) fail("an instruction lacks its operand");
      callable = arguments.front();
      arguments.erase(arguments.begin());
    }
    push_call({callable, &graph_.add({.type = Type::tuple, .offset = at_, .items = std::move(arguments)})});
  }

  void set_state(const Node& state) {
    const Node& target = top();
    // Setting the attributes of a class or function would change the loading program itself.
    if (target.type == Type::global) fail(fmt::format("it would change {} itself", in_quotes(target.text)));
    if (!target.call || target.call->state != nullptr)
      fail("a state is given to a value that cannot take it");
    target.call->state = &state;
  }

  static constexpr std::string_view field = "pickle";

  Graph& graph_;
  ByteReader& reader_;
  /// The offset of the current instruction.
  std::size_t at_ = 0;
  std::vector<Node*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Node*> memo_;
  std::size_t remembered_ = 0;
};

}  // namespace

const Node& Graph::read(ByteReader& reader) { return Machine(*this, reader).run(); }

}  // namespace modelkeep::pickle
