#include "models/pipeline/inner_step.h"

#include <array>

#include "modelkeep/error.h"

namespace modelkeep::pipeline {

InnerStep::InnerStep(Fields& entry, Nesting nesting) : step_(open_step(entry, nesting)) {
  if (entry.has("dtype")) {
    constexpr std::array dtypes = {DType::boolean, DType::i8,  DType::u8, DType::i16,
                                   DType::u16,     DType::f16, DType::f32};
    dtype_ =
        dtypes.at(entry.choice("dtype", {"bool", "int8", "uint8", "int16", "uint16", "float16", "float32"}));
  }
  if (entry.has("container")) {
    constexpr std::array containers = {Container::plain, Container::data_frame, Container::arrow};
    container_ = containers.at(entry.choice("container", {"array", "data_frame", "arrow"}));
  }
  if (entry.has("sparse")) sparse_ = entry.flag("sparse");
}

Block InnerStep::run(Method method, const Block& rows, BlockContext& context,
                     OuterColumn outer_column) const {
  const std::size_t reported = context.unseen.size();
  try {
    Block result = step_->run_any(method, rows, context);
    if (result.dense() != nullptr) context.note_dense_row(result.width());
    for (Unseen& unseen : std::span(context.unseen).subspan(reported)) {
      if (unseen.column) unseen.column = outer_column(*unseen.column);
    }
    if (method == Method::transform && dtype_) context.types = context.types.as_array(*dtype_);
    if (method == Method::transform && sparse_ == true) context.types.move_to(Container::sparse_matrix);
    return result;
  } catch (const InvalidCell& error) {
    const std::optional<std::size_t> column =
        error.column() < rows.width() ? outer_column(error.column()) : std::optional<std::size_t>();
    if (column) throw InvalidCell(error.problem(), error.row(), *column);
    throw InvalidInput("in a value that an earlier step worked out: " + error.problem());
  }
}

void InnerStep::place_output(CellTypes& types) const {
  if (container_ == Container::plain) {
    types = types.as_array(types.joined());
  } else if (container_) {
    types.move_to(*container_);
  }
  if (sparse_) types.move_to(*sparse_ ? Container::sparse_matrix : Container::plain);
}

}  // namespace modelkeep::pipeline
