#include "fuzz/exercise.h"

#include <stdexcept>
#include <string>

#include "api/open.h"
#include "modelkeep/diff.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "modelkeep/sequential.h"
#include "support/models.h"

namespace modelkeep::fuzz {
namespace {

void exercise_saving(const Model& model) {
  const Model again = load(save_to_bytes(model));
  require(again.kind() == model.kind() && again.fields() == model.fields(), "a model reloads equal");
  require(diff(model, again).empty(), "equal models show no difference");
}

void run_methods(const Model& model, const Table& rows) {
  for (const std::string& method : model.methods()) {
    attempt([&] {
      if (method == "score") return (void)model.score(rows, std::vector<double>(rows.rows(), 1));
      const Tensor answers = model.run(method, rows, {.threads = 1});
      require(answers.rank() > 0 && answers.shape()[0] == rows.rows(), "each row has an answer");
      if (method == "transform") (void)model.inverse_transform(answers, {.threads = 1});
    });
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
  const std::optional<Table> rows = testing::rows_for(model, 3);
  if (!rows) return;
  run_methods(model, *rows);
  if (model.kind() == "esn") go_on_learning(model, *rows);
}

void exercise_streaming(std::span<const std::byte> file, const char* format,
                        const std::optional<Model>& loaded) {
  const Source source(file, "");
  MemorySink copy;
  const bool copied = attempt([&] {
    safetensors_format().encode_contents(open_contents(source, {.format = format}).contents, {}, copy);
  });
  require(copied == loaded.has_value(), "streaming refuses the files that loading does");
  require(!copied || std::move(copy).take() == save_to_bytes(*loaded), "streaming writes what saving does");
}

}  // namespace modelkeep::fuzz
