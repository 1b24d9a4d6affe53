#include "fuzz/exercise.h"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>
#include <string>

#include "api/open.h"
#include "core/numbers.h"
#include "core/text.h"
#include "io/checksum.h"
#include "modelkeep/diff.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "modelkeep/sequential.h"
#include "support/models.h"
#include "support/sparse_rows.h"

namespace modelkeep::fuzz {
namespace {

void exercise_saving(const Model& model) {
  const Model again = load(save_to_bytes(model));
  require(again.kind() == model.kind() && again.fields() == model.fields(), "a model reloads equal");
  require(diff(model, again).empty(), "equal models show no difference");
}

void call_each_method(const Model& model, const Rows& rows, std::size_t count) {
  for (const std::string& method : model.methods()) {
    attempt([&] {
      if (method == "score") return (void)model.score(rows, std::vector<double>(count, 1));
      const Tensor answers = model.run(method, rows, {.threads = 1});
      require(answers.rank() > 0 && answers.shape()[0] == count, "each row has an answer");
      if (method == "transform") (void)model.inverse_transform(answers, {.threads = 1});
    });
  }
}

/// For a model that takes only numbers. A missing or infinite cell gets a row to itself, since many kinds
/// refuse a whole batch for one.
void run_awkward_rows(const Model& model, std::size_t width) {
  constexpr std::array<float, 7> finite{0, -1e30F, 3, 0, 1e-40F, -0.5F, 3e38F};
  // Trees change their engine for a larger batch.
  const std::size_t count = width < 100 ? 70 : 2;
  std::vector<float> cells(count * width);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = finite.at((i + (i / width)) % finite.size());
  const std::string method = model.methods().front();
  const auto call = [&](const Rows& rows) {
    attempt([&] { return model.run(method, rows, {.threads = 1}); });
  };
  call(Tensor(cells, {count, width}));
  std::vector<double> row(width);
  for (const double odd : {2.0, std::numeric_limits<double>::quiet_NaN(), infinity}) {
    row.back() = odd;
    call(Tensor(row, {1, width}));
    call(testing::CompressedMatrix(row, width).view());
  }
}

void go_on_learning(const Model& model, const Table& rows) {
  attempt([&] {
    Esn esn(model);
    const Tensor outputs = esn.predict_online(rows);
    attempt([&] { return esn.predict_generative(rows, 2); });
    attempt([&] { esn.partial_fit(rows, outputs); });
    exercise_saving(esn.model());
  });
}

}  // namespace

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error("broken promise: " + std::string(promise));
}

std::size_t position_for(Input input, std::size_t count) { return checksum_of(input) % count; }

Titled::Titled(Input input)
    : title(text_of(input).substr(0, text_of(input).find('\n'))),
      rest(input.subspan(std::min(title.size() + 1, input.size()))) {}

std::optional<Model> try_load(Input input, const LoadOptions& options) {
  std::optional<Model> model;
  attempt([&] { model = load(input, options); });
  return model;
}

void run_methods(const Model& model) {
  const std::optional<Table> rows = testing::rows_for(model, 3);
  if (!rows || model.methods().empty()) return;
  call_each_method(model, *rows, rows->rows());
  const auto is_text = [](const Column& column) { return column.values.dtype() == DType::text; };
  if (!rows->columns().empty() && std::ranges::none_of(rows->columns(), is_text))
    run_awkward_rows(model, rows->columns().size());
  if (model.kind() == "esn") go_on_learning(model, *rows);
}

void exercise(const Model& model) {
  exercise_saving(model);
  for (const char* format : {"json", "csv", "rustyml"}) {
    attempt([&] { return save_to_bytes(model, {.format = format}); });
  }
  // Not RustyML, whose bytes may fit two types.
  for (const char* format : {"rclib", "grx"}) {
    Bytes saved;
    if (!attempt([&] { saved = save_to_bytes(model, {.format = format}); })) continue;
    require(attempt([&] { return load(saved); }), "what an encoder writes, its decoder reads");
  }
  attempt([&] { return architecture_template(model); });
  run_methods(model);
}

void exercise_streaming(Input file, const char* format, const std::optional<Model>& loaded) {
  const Source source(file, "");
  MemorySink copy;
  const bool copied = attempt([&] {
    safetensors_format().encode_contents(open_contents(source, {.format = format}).contents, {}, copy);
  });
  require(copied == loaded.has_value(), "streaming refuses the files that loading does");
  require(!copied || std::move(copy).take() == save_to_bytes(*loaded), "streaming writes what saving does");
}

}  // namespace modelkeep::fuzz
