#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "models/combination/member.h"

namespace modelkeep::combination {

/// One question to one member.
struct Request {
  std::size_t member;
  Reading reading;
};

/// All the models inside a combination, and the way in which rows reach them.
class Members {
 public:
  /// Fills in the inputs of `shape`, which is the combination's, and accounts there for the members' widths.
  Members(Fields& fields, pipeline::Nesting nesting, std::size_t classes, pipeline::StepShape& shape);

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  [[nodiscard]] const Member& operator[](std::size_t index) const { return members_[index]; }
  /// The model that takes the members' answers, or null.
  [[nodiscard]] const Member* final_model() const { return final_ ? &*final_ : nullptr; }
  /// Whether each member is also given the answers of those before it. They must then all be asked, in order.
  [[nodiscard]] bool is_chain() const { return link_.has_value(); }

  /// Calls `take` with the answer to each request in turn. The types in `context` are then that answer's.
  void ask(std::span<const Request> requests, const Block& rows, BlockContext& context,
           FunctionRef<void(Block answer)> take) const;
  void visit_known_text(pipeline::KnownTextVisitor visit) const;

 private:
  std::size_t features_;
  /// Whether the source made one array of all the columns before it gave them to its members.
  bool joins_dtypes_;
  /// In a chain, what each member adds to the rows of those after it.
  std::optional<Reading> link_;
  std::vector<Member> members_;
  std::optional<Member> final_;
};

}  // namespace modelkeep::combination
