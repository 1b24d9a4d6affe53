#include "models/pipeline/column_types.h"

#include <algorithm>

namespace modelkeep::pipeline {

void ColumnTypes::append(ColumnType type, std::size_t count) {
  if (count == 0) return;
  if (runs_.empty() || runs_.back().type != type) runs_.push_back({size(), size(), type});
  runs_.back().end += count;
}

void ColumnTypes::append(const ColumnTypes& others) {
  for (const Run& run : others.runs_) append(run.type, run.end - run.begin);
}

std::size_t ColumnTypes::count(ColumnType type) const {
  std::size_t found = 0;
  for (const Run& run : runs_) found += run.type == type ? run.end - run.begin : 0;
  return found;
}

const ColumnTypes::Run& ColumnTypes::run_at(std::size_t column) const {
  return *std::ranges::upper_bound(runs_, column, {}, &Run::end);
}

std::vector<ColumnType> ColumnTypes::listed() const {
  std::vector<ColumnType> types;
  types.reserve(size());
  for (const Run& run : runs_) types.resize(run.end, run.type);
  return types;
}

ColumnTypes ColumnTypes::only(std::span<const std::size_t> columns) const {
  ColumnClaims claims;
  for (const std::size_t column : columns) claims.add({column, column + 1, (*this)[column]});
  return claims.settle(size(), ColumnType::unused);
}

void ColumnClaims::add(ColumnTypes::Run columns, std::size_t reader) {
  if (columns.type == ColumnType::unused) return;
  Claim* const last = claims_.empty() ? nullptr : &claims_.back();
  if (last != nullptr && last->end == columns.begin && last->type == columns.type && last->reader == reader) {
    last->end = columns.end;
  } else {
    claims_.push_back({columns, reader});
  }
}

void ColumnClaims::add(const ColumnTypes& wanted, std::span<const std::size_t> columns, std::size_t reader) {
  for (const auto& [begin, end, type] : wanted.runs()) {
    for (const std::size_t column : columns.subspan(begin, end - begin))
      add({column, column + 1, type}, reader);
  }
}

ColumnTypes ColumnClaims::settle(std::size_t width, ColumnType unclaimed,
                                 FunctionRef<void(std::size_t, std::size_t)> refuse) {
  if (!std::ranges::is_sorted(claims_, {}, &Claim::begin)) std::ranges::sort(claims_, {}, &Claim::begin);
  ColumnTypes types;
  const auto fill_to = [&](std::size_t end, ColumnType type) {
    types.append(type, std::clamp(end, types.size(), width) - types.size());
  };
  // Earlier claims that overlap agree with each other, so the one that reaches furthest stands for them all.
  const Claim* furthest = nullptr;
  for (const Claim& claim : claims_) {
    if (furthest != nullptr && claim.begin < furthest->end && claim.type != furthest->type)
      refuse(std::max(claim.reader, furthest->reader), claim.begin);
    if (furthest == nullptr || claim.end > furthest->end) furthest = &claim;
    fill_to(claim.begin, unclaimed);
    fill_to(claim.end, claim.type);
  }
  fill_to(width, unclaimed);
  return types;
}

ColumnTypes ColumnClaims::settle(std::size_t width, ColumnType unclaimed) {
  return settle(width, unclaimed, [](std::size_t /*reader*/, std::size_t /*column*/) {});
}

}  // namespace modelkeep::pipeline
