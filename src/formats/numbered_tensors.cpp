#include "formats/numbered_tensors.h"

#include <fmt/format.h>

#include <algorithm>

namespace modelkeep {

Record numbered_fields(std::size_t count, FunctionRef<Tensor(std::size_t)> tensor_at) {
  const std::size_t digits = std::to_string(std::max<std::size_t>(count, 1) - 1).size();
  Record numbered;
  for (std::size_t i = 0; i < count; ++i) numbered.set(fmt::format("{:0{}}", i, digits), tensor_at(i));
  Record fields;
  fields.set("tensors", std::move(numbered)).set("origin", Record{{"format", "grx"}});
  return fields;
}

Model numbered_tensors(const std::vector<Tensor>& tensors) {
  return {"tensors",
          numbered_fields(tensors.size(), [&](std::size_t position) { return tensors[position]; })};
}

}  // namespace modelkeep
