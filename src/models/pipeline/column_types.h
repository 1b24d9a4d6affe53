#pragma once

// A file states a step's width with one number, which may be in the millions. So the types of a step's
// columns are held as runs of equal ones, and opening a model takes memory only for the columns that its file
// lists.

#include <cstddef>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "modelkeep/table.h"

namespace modelkeep::pipeline {

/// The type of each column in a row.
class ColumnTypes {
 public:
  /// The columns from `begin` up to `end`, which is past it.
  struct Run {
    std::size_t begin;
    std::size_t end;
    ColumnType type;
  };

  ColumnTypes() = default;
  ColumnTypes(std::size_t count, ColumnType type) { append(type, count); }

  void append(ColumnType type, std::size_t count = 1);
  void append(const ColumnTypes& others);

  [[nodiscard]] std::size_t size() const { return runs_.empty() ? 0 : runs_.back().end; }
  [[nodiscard]] std::size_t count(ColumnType type) const;
  /// In order. Neighbours differ in type.
  [[nodiscard]] std::span<const Run> runs() const { return runs_; }
  /// These two search, so a loop over cells should use `listed`.
  [[nodiscard]] const Run& run_at(std::size_t column) const;
  [[nodiscard]] ColumnType operator[](std::size_t column) const { return run_at(column).type; }
  [[nodiscard]] std::vector<ColumnType> listed() const;
  /// The same types at `columns`, and `unused` at all others.
  [[nodiscard]] ColumnTypes only(std::span<const std::size_t> columns) const;

 private:
  std::vector<Run> runs_;
};

/// Gathers the types in which several readers want the columns of one row, in any order.
class ColumnClaims {
 public:
  /// `reader` is any number by which the caller knows who wants the columns. `unused` claims nothing.
  void add(ColumnTypes::Run columns, std::size_t reader = 0);
  /// For a reader whose input i is `columns[i]`.
  void add(const ColumnTypes& wanted, std::span<const std::size_t> columns, std::size_t reader);

  /// The types of the first `width` columns. If two readers want a column in different types, `refuse` is
  /// given the one with the higher number, and must throw.
  [[nodiscard]] ColumnTypes settle(std::size_t width, ColumnType unclaimed,
                                   FunctionRef<void(std::size_t reader, std::size_t column)> refuse);
  /// For claims that cannot disagree.
  [[nodiscard]] ColumnTypes settle(std::size_t width, ColumnType unclaimed);

 private:
  struct Claim : ColumnTypes::Run {
    std::size_t reader;
  };
  std::vector<Claim> claims_;
};

}  // namespace modelkeep::pipeline
