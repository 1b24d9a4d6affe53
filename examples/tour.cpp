// Builds a model from parameters, runs it, and keeps it beside a program's own state.
//   example_tour FOLDER

#include <modelkeep/error.h>
#include <modelkeep/file.h>

#include <Eigen/Core>
#include <iostream>

namespace {

void build_and_run(const std::filesystem::path& folder) {
  const std::vector<double> centers = {0, 0, 10, 10};
  const modelkeep::Model model("kmeans", {{"centers", modelkeep::Tensor(centers, {2, 2})}});

  const std::vector<double> rows = {1, 2, 9, 8};
  const modelkeep::Tensor labels = model.predict(modelkeep::TensorView(rows, {2, 2}));
  for (const std::int64_t label : labels.values<std::int64_t>()) std::cout << label << '\n';

  modelkeep::save(model, folder / "kmeans.bin", {.format = "rustyml"});
}

void keep_own_state(const std::filesystem::path& folder) {
  Eigen::MatrixXf weights = Eigen::MatrixXf::Identity(2, 3);
  modelkeep::Record state;
  state.set("weights", weights).set("epoch", 12).set("losses", std::vector{0.9, 0.4});
  modelkeep::save(state, folder / "state.safetensors");

  const modelkeep::Record loaded = modelkeep::load(folder / "state.safetensors").fields();
  loaded.get_to("weights", weights);  // Throws ShapeMismatch unless it is 2 by 3.
  std::cout << "epoch " << loaded.at("epoch").integer() << ", sum " << weights.sum() << '\n';
}

void report_problems(const std::filesystem::path& folder) {
  const auto print = [](std::string_view warning) { std::cerr << warning << '\n'; };
  try {
    (void)modelkeep::load(folder / "kmeans.bin", {.type = "PCA", .work = {.on_warning = print}});
  } catch (const modelkeep::Error& error) {
    std::cout << "refused at byte " << error.place().offset.value_or(0) << ": " << error.what() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::filesystem::path folder = argc > 1 ? argv[1] : ".";
  build_and_run(folder);
  keep_own_state(folder);
  report_problems(folder);
}
