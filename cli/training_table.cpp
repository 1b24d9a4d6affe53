#include "training_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace modelkeep::cli {
namespace {

Names names_by_position(const Names& headings) {
  const std::multiset<std::string> all(headings.begin(), headings.end());
  Names names;
  for (const std::string& heading : headings) {
    const bool own = !heading.empty() && all.count(heading) == 1;
    names.push_back(own ? heading : fmt::format("column {}", names.size() + 1));
  }
  return names;
}

CsvOptions columns_to_read(const Names& columns, const Names& targets, const WorkOptions& work) {
  CsvOptions options{.other_numbers = columns.empty(), .work = work};
  for (const Names& names : {columns, targets}) {
    for (const std::string& name : names) {
      if (std::ranges::count(options.columns, name, &ColumnSpec::name) == 0)
        options.columns.push_back({name});
    }
  }
  return options;
}

}  // namespace

TrainingTable::TrainingTable(const TableOptions& options, const std::string& path, const Names& columns,
                             const Names& targets, const WorkOptions& work) {
  const CsvOptions wanted = columns_to_read(columns, targets, work);
  reader_ = options.open(path, wanted);
  const Table read = reader_->rest();
  if (read.rows() == 0) throw InvalidInput("the table has no rows of data", {.file = path});

  const Names names = names_by_position(reader_->headings());
  std::map<std::size_t, Column> by_position;
  for (const Column& column : read.columns()) {
    const std::size_t position = reader_->position(read_names_.size()).value();
    read_names_.push_back(names[position]);
    by_position.emplace(position, Column{names[position], column.values});
  }
  std::vector<Column> in_order;
  for (auto& [position, column] : by_position) in_order.push_back(std::move(column));
  table_ = Table(std::move(in_order));

  const auto resolve = [&](const Names& given, std::string_view option) {
    Names resolved;
    for (const std::string& name : given) {
      const auto index = std::ranges::find(wanted.columns, name, &ColumnSpec::name) - wanted.columns.begin();
      const std::string& found = read_names_[static_cast<std::size_t>(index)];
      if (std::ranges::count(resolved, found) > 0)
        throw UsageError(fmt::format("{} names \"{}\" twice", option, found));
      resolved.push_back(found);
    }
    return resolved;
  };
  columns_ = resolve(columns, "--columns");
  targets_ = resolve(targets, "--target");
}

void TrainingTable::refuse_target_as_column() const {
  if (const auto twice = std::ranges::find_first_of(columns_, targets_); twice != columns_.end())
    throw UsageError(fmt::format("--columns and --target name \"{}\" twice", *twice));
}

Table TrainingTable::select(const Names& names) const {
  std::vector<Column> picked;
  for (const std::string& name : names) picked.push_back(table_.at(name));
  return Table(std::move(picked));
}

InvalidInput TrainingTable::locate(const InvalidCell& error, const std::string& name) const {
  const auto index = std::ranges::find(read_names_, name) - read_names_.begin();
  return reader_->locate(InvalidCell(error.problem(), error.row(), static_cast<std::size_t>(index)));
}

Model TrainingTable::without_made_up_names(const Model& model) const {
  const std::set<std::string> headings(reader_->headings().begin(), reader_->headings().end());
  Record fields = model.fields();
  for (const char* field : {"inputs", "targets"}) {
    if (!std::ranges::all_of(fields.at(field).tensor().values<std::string>(),
                             [&](const std::string& name) { return headings.contains(name); }))
      fields.erase(field);
  }
  return {model.kind(), std::move(fields)};
}

}  // namespace modelkeep::cli
