#include "models/combination/members.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "models/pipeline/side_by_side.h"

namespace modelkeep::combination {
namespace {

/// Records the type that a member wants each of its columns in.
void claim_inputs(const Member& member, std::size_t index, pipeline::ColumnClaims& claims) {
  const pipeline::ColumnTypes& wanted = member.step().shape().inputs;
  if (member.choice() != nullptr) return claims.add(wanted, member.choice()->columns(), index);
  for (const pipeline::ColumnTypes::Run& run : wanted.runs()) claims.add(run, index);
}

}  // namespace

Members::Members(Fields& fields, pipeline::Nesting nesting, std::size_t classes, pipeline::StepShape& shape)
    : features_(fields.count("feature_count", 1, pipeline::max_width)),
      joins_dtypes_(fields.flag("joins_dtypes", false)) {
  if (fields.has("chain")) link_ = reading_named(fields.text("chain"), fields, "chain");
  if (link_ == Reading::inverse_transform) fields.refuse("chain", "an answer for the rows");
  pipeline::ColumnClaims claims;
  // A chain's own columns are numbers, and so are those that its members add.
  if (is_chain()) claims.add({0, pipeline::max_width, ColumnType::number});
  std::size_t available = features_;
  const std::vector<Fields*> entries = fields.records("members");
  for (Fields* entry : entries) {
    const Member& member = members_.emplace_back(*entry, shape.inside(nesting), classes, available);
    claim_inputs(member, members_.size() - 1, claims);
    shape.include(member.step().shape(), nesting, fields, "members");
    if (!link_) continue;
    // A member of a chain may run twice, and all the columns are copied for it.
    available += member.width_of(*link_, fields, "chain");
    pipeline::check_width(fields, "chain", available);
    shape.include(member.step().shape(), nesting, fields, "members");
    shape.include({.widest_inside = available, .total_inside = available}, nesting, fields, "members");
  }
  shape.inputs = claims.settle(features_, ColumnType::unused, [&](std::size_t member, std::size_t column) {
    entries[member]->fail("", pipeline::taken_both_ways(column));
  });
  if (!fields.has("final")) return;
  final_.emplace(fields.record("final"), shape.inside(nesting), classes, std::nullopt);
  if (final_->step().shape().inputs.count(ColumnType::text) > 0)
    fields.fail("final", "takes text, but is given numbers");
  shape.include(final_->step().shape(), nesting, fields, "final");
}

void Members::ask(std::span<const Request> requests, const Block& rows, BlockContext& context,
                  FunctionRef<void(Block)> take) const {
  CellTypes types = context.types;
  if (is_chain() || joins_dtypes_) types = types.as_array(is_chain() ? DType::f64 : types.joined());
  std::vector<bool> has_run(members_.size());
  Block given = is_chain() && rows.dense() != nullptr ? pipeline::as_f64(rows) : rows;
  const auto read = [&](std::size_t member, Reading reading) {
    const std::size_t reported = context.unseen.size();
    context.types = types;
    Block answer = members_[member].read(reading, given, context, features_);
    // A member's unseen categories are counted once, however often it is asked.
    if (has_run[member]) context.unseen.resize(reported);
    has_run[member] = true;
    return answer;
  };
  for (const Request& request : requests) {
    const Block answer = read(request.member, request.reading);
    take(answer);
    if (!link_ || request.member + 1 == members_.size()) continue;
    const Block link = request.reading == *link_ ? answer : read(request.member, *link_);
    given =
        pipeline::side_by_side(std::array<pipeline::JoinedPart, 2>{{{given}, {link}}}, rows.rows(), context);
  }
}

void Members::visit_known_text(pipeline::KnownTextVisitor visit) const {
  for (const Member& member : members_) {
    member.step().visit_known_text(
        [&](std::size_t input, const KnownText& known) { visit(member.column_of(input), known); });
  }
}

}  // namespace modelkeep::combination
