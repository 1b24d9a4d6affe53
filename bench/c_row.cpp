// Times one row through the C API and through C++, for run_c_api.py. Each builds its arguments anew for every
// call, as a service would. It prints the median seconds of a call in C and in C++.
#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "modelkeep/c.h"
#include "modelkeep/file.h"

namespace {

using modelkeep::Tensor;

constexpr std::string_view category = "loam";
constexpr double number = 0.5;

/// Returns the first probability, and frees what the call gave.
template <class Function, class... Arguments>
double answer_in_c(Function run, const modelkeep_model* model, Arguments... rows) {
  modelkeep_array* answer = nullptr;
  modelkeep_report* report = nullptr;
  if (run(model, "predict_proba", rows..., nullptr, &answer, &report) != MODELKEEP_OK)
    throw std::runtime_error(report->error);
  const double first = *static_cast<const double*>(answer->data);
  modelkeep_array_free(answer);
  modelkeep_report_free(report);
  return first;
}

double first_of(const Tensor& answer) { return answer.values<double>()[0]; }

template <class Call>
double seconds_of(const Call& call) {
  constexpr int calls = 2000;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

template <class InC, class InCpp>
void race(const InC& in_c, const InCpp& in_cpp) {
  if (in_c() != in_cpp()) throw std::runtime_error("the answers differ");
  constexpr std::size_t rounds = 41;
  std::array<std::array<double, rounds>, 2> seconds = {};
  for (std::size_t round = 0; round < rounds; ++round) {
    seconds[0][round] = seconds_of(in_c);
    seconds[1][round] = seconds_of(in_cpp);
  }
  for (auto& times : seconds) {
    std::ranges::sort(times);
    std::cout << times[rounds / 2] << '\n';
  }
}

void race_on_a_matrix(const modelkeep_model* handle, const modelkeep::Model& model) {
  const std::vector<float> row(model.inputs().width.value(), number);
  const std::array<std::size_t, 2> shape = {1, row.size()};
  race([&] { return answer_in_c(modelkeep_run_matrix, handle, MODELKEEP_F32, row.data(), shape.data(), 2); },
       [&] { return first_of(model.predict_proba(modelkeep::TensorView(row.data(), {1, row.size()}))); });
}

void race_on_a_record(const modelkeep_model* handle, const modelkeep::Model& model) {
  const std::vector<modelkeep::ColumnSpec>& inputs = model.inputs().columns;
  const auto in_c = [&] {
    const modelkeep_text text = {category.data(), category.size()};
    std::vector<modelkeep_column> columns;
    columns.reserve(inputs.size());
    for (const modelkeep::ColumnSpec& input : inputs) {
      const modelkeep_text name = {input.name.data(), input.name.size()};
      columns.push_back(input.type == modelkeep::ColumnType::text
                            ? modelkeep_column{name, MODELKEEP_TEXT, &text, nullptr}
                            : modelkeep_column{name, MODELKEEP_F64, &number, nullptr});
    }
    return answer_in_c(modelkeep_run_table, handle, columns.data(), columns.size(), 1);
  };
  const auto in_cpp = [&] {
    std::vector<modelkeep::Column> columns;
    columns.reserve(inputs.size());
    for (const modelkeep::ColumnSpec& input : inputs) {
      columns.push_back({input.name, input.type == modelkeep::ColumnType::text
                                         ? Tensor(std::vector{std::string(category)})
                                         : Tensor(std::vector{number})});
    }
    return first_of(model.predict_proba(modelkeep::Table(std::move(columns))));
  };
  race(in_c, in_cpp);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: bench_c_row MODEL\n";
    return 2;
  }
  const modelkeep::Model model = modelkeep::load(argv[1]);
  modelkeep_model* handle = nullptr;
  if (modelkeep_load(argv[1], nullptr, &handle, nullptr) != MODELKEEP_OK) return 1;
  (model.inputs().columns.empty() ? race_on_a_matrix : race_on_a_record)(handle, model);
  modelkeep_model_free(handle);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
