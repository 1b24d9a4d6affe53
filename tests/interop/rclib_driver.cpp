// Trains reservoir models for test_rclib.py. Tables hold the inputs and then as many targets.
//
//   interop_rclib_driver new OUT NEURONS RADIUS SEED
//   interop_rclib_driver fit IN TABLE OUT WASHOUT
//   interop_rclib_driver partial_fit IN TABLE OUT ROWS_PER_CALL
//   interop_rclib_driver learn IN TABLE OUT

#include <iostream>
#include <string>
#include <vector>

#include "modelkeep/csv.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"

namespace {

using namespace modelkeep;

TensorView rows_of(const Tensor& matrix, std::size_t first, std::size_t count) {
  const std::size_t width = matrix.shape()[1];
  return {matrix.values<double>().data() + (first * width),
          {std::min(count, matrix.shape()[0] - first), width}};
}

void train(Esn& esn, const std::string& verb, const Table& table, std::size_t count) {
  const auto middle = table.columns().begin() + (std::ssize(table.columns()) / 2);
  const Tensor inputs = Table({table.columns().begin(), middle}).to_matrix();
  const Tensor targets = Table({middle, table.columns().end()}).to_matrix();
  if (verb == "fit") return esn.fit(inputs, targets, count);
  std::vector<double> output(targets.shape()[1]);
  if (verb == "learn") esn.prepare(inputs.shape()[1], output.size());
  for (std::size_t row = 0; row < table.rows(); row += count) {
    if (verb == "learn") {
      esn.step(rows_of(inputs, row, 1).values<double>(), output);
      esn.learn(rows_of(targets, row, 1).values<double>());
    } else {
      esn.partial_fit(rows_of(inputs, row, count), rows_of(targets, row, count));
    }
  }
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.at(0) == "new") {
    const Esn::RandomSparse reservoir = {.n_neurons = std::stoul(arguments.at(2)),
                                         .spectral_radius = std::stod(arguments.at(3)),
                                         .input_scaling = 0.7,
                                         .include_bias = true,
                                         .seed = static_cast<std::uint32_t>(std::stoul(arguments.at(4)))};
    Esn esn({reservoir}, Esn::Lms{});
    esn.prepare(2, 1);
    save(esn.model(), arguments.at(1));
    return;
  }
  Esn esn(load(arguments.at(1)));
  train(esn, arguments.at(0), read_csv(arguments.at(2)), arguments.size() > 4 ? std::stoul(arguments[4]) : 1);
  save(esn.model(), arguments.at(3));
}

}  // namespace

int main(int argc, char** argv) try { run({argv + 1, argv + argc}); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
