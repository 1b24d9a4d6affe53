#include "support/models.h"

#include "modelkeep/file.h"
#include "support/files.h"

namespace modelkeep::testing {

const std::map<std::string, Model>& models_of_every_kind() {
  static const auto models = [] {
    std::map<std::string, Model> loaded;
    for (const auto& path : fixture_files("portable", ".safetensors")) {
      loaded.emplace(path.lexically_relative(fixture_path("portable")), load(path));
    }
    return loaded;
  }();
  return models;
}

std::optional<Table> rows_for(const Model& model, std::size_t count) {
  const Inputs& inputs = model.inputs();
  const std::size_t width = inputs.width.value_or(2);
  if (width > 10'000) return std::nullopt;
  std::vector<Column> columns;
  for (std::size_t column = 0; column < width; ++column) {
    const ColumnSpec spec = inputs.columns.empty() ? ColumnSpec{} : inputs.columns[column];
    std::vector<double> numbers(count);
    for (std::size_t row = 0; row < count; ++row)
      numbers[row] = static_cast<double>(((row * 7) + (column * 3)) % 11) / 8;
    columns.push_back({spec.name, spec.type == ColumnType::text ? Tensor(std::vector<std::string>(count, "a"))
                                                                : Tensor(std::move(numbers))});
  }
  return Table(std::move(columns));
}

}  // namespace modelkeep::testing
