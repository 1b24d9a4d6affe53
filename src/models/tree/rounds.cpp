#include "models/tree/rounds.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "core/parse_number.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/learned.h"
#include "models/kind.h"

namespace modelkeep {
namespace {

const Value* field_of_type(const Record& fields, std::string_view name, ValueType type) {
  const Value* value = fields.find(name);
  return value != nullptr && value->type() == type ? value : nullptr;
}

/// The model's fields, then those of its last step, and so on down to the model that gives the answers.
std::vector<const Record*> way_to_last_step(const Model& model) {
  std::vector<const Record*> way = {&model.fields()};
  while (const Value* steps = field_of_type(*way.back(), "steps", ValueType::list))
    way.push_back(&steps->list().back().record().at("fields").record());
  return way;
}

/// `training` is free in form, so anything but a round of the model is ignored.
std::optional<std::size_t> best_round(const Record& fields, std::size_t stored) {
  const Value* training = field_of_type(fields, "training", ValueType::record);
  const Value* best = training != nullptr ? training->record().find("best_round") : nullptr;
  if (best == nullptr || (best->type() != ValueType::integer && best->type() != ValueType::unsigned_integer))
    return std::nullopt;
  if (best->number() < 1 || best->number() > static_cast<double>(stored)) return std::nullopt;
  return best->unsigned_integer();
}

std::size_t rounds_wanted(std::string_view wanted, const std::optional<BoostingRounds>& rounds) {
  const std::size_t count = whole_text_as<std::size_t>(wanted).value_or(0);
  if (count == 0 && wanted != "all" && wanted != "best")
    throw InvalidInput(expected_found("all, best or a number from 1", in_quotes(wanted)),
                       {.field = "rounds"});
  if (!rounds)
    throw StructureMismatch("this model has no boosting rounds to choose from", {.field = "rounds"});
  if (wanted == "all") return rounds->stored;
  if (wanted == "best" && !rounds->best) {
    throw StructureMismatch(fmt::format("the file names no best round among its {}", rounds->stored),
                            {.field = "rounds"});
  }
  if (wanted == "best") return *rounds->best;
  if (count > rounds->stored) {
    throw StructureMismatch(fmt::format("the model has only {}", counted(rounds->stored, "round")),
                            {.field = "rounds"});
  }
  return count;
}

}  // namespace

RoundsInUse::RoundsInUse(Fields& fields, std::size_t stored_trees) {
  const Tensor* stored_ends = fields.optional_tensor("round_ends", DType::i32, {any_extent});
  if (stored_ends == nullptr) {
    rounds = trees = fields.count("rounds", 0, stored_trees, stored_trees);
    return;
  }
  const auto ends = stored_ends->values<std::int32_t>();
  std::int32_t last = 0;
  for (std::size_t round = 0; round < ends.size(); last = ends[round++]) {
    if (ends[round] < last) refuse_element(fields, "round_ends", round, fmt::format("at least {}", last));
  }
  if (std::cmp_not_equal(last, stored_trees))
    fields.fail("round_ends",
                fmt::format("expected the rounds to end at tree {}, found {}", stored_trees, last));
  rounds = fields.count("rounds", 0, ends.size(), ends.size());
  trees = rounds == 0 ? 0 : static_cast<std::size_t>(ends[rounds - 1]);
}

std::optional<BoostingRounds> rounds_of(const Model& model) {
  // The fields of a model that cannot run may be the user's own, under any names.
  if (!ModelAccess::signature(model).cannot_run.empty()) return std::nullopt;
  const Record& fields = *way_to_last_step(model).back();
  const Value* ends = field_of_type(fields, "round_ends", ValueType::tensor);
  if (ends == nullptr) return std::nullopt;
  const std::size_t stored = ends->tensor().size();
  const Value* used = fields.find("rounds");
  return BoostingRounds{.used = used == nullptr || used->is_null() ? stored : used->unsigned_integer(),
                        .stored = stored,
                        .best = best_round(fields, stored)};
}

Model with_rounds(const Model& model, std::string_view wanted) {
  const std::optional<BoostingRounds> rounds = rounds_of(model);
  const std::size_t count = rounds_wanted(wanted, rounds);
  if (!rounds || count == rounds->used) return model;
  std::vector<const Record*> way = way_to_last_step(model);
  Record fields = *way.back();
  fields.erase("rounds");
  if (count < rounds->stored) fields.set("rounds", static_cast<std::int64_t>(count));
  for (way.pop_back(); !way.empty(); way.pop_back()) {
    List steps = way.back()->at("steps").list();
    steps.back() = Record(steps.back().record()).set("fields", std::move(fields));
    fields = Record(*way.back()).set("steps", std::move(steps));
  }
  // The stored answers were those of the other rounds.
  fields.erase("probes");
  return {model.kind(), std::move(fields)};
}

}  // namespace modelkeep
