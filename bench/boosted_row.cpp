// Answers raw f32 rows one call at a time, for run_boosting.py. It writes the answers as f64 and prints the
// mean seconds of a call. The rows all differ, so the processor cannot learn their branches.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "modelkeep/file.h"

namespace {

using Answerer = std::function<void(std::span<const float> row, std::span<double> out)>;

template <class Function>
Function* symbol_of(const std::string& library, const char* name) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW);
  void* const symbol = handle == nullptr ? nullptr : dlsym(handle, name);
  if (symbol == nullptr) throw std::runtime_error("cannot load " + std::string(name) + " from " + library);
  return reinterpret_cast<Function*>(symbol);
}

Answerer with_modelkeep(const std::string& path) {
  return [model = modelkeep::load(path)](std::span<const float> row, std::span<double> out) {
    const modelkeep::TensorView view(modelkeep::DType::f32, {1, row.size()}, row.data());
    const modelkeep::Tensor answer = model.classes() ? model.predict_proba(view) : model.predict(view);
    std::ranges::copy(answer.values<double>(), out.begin());
  };
}

/// TL2cgen takes each value in a union, whose `int` is -1 for a missing one, and overwrites it.
template <class Real>
Answerer with_tl2cgen(const std::string& path) {
  return [predict = symbol_of<void(Real*, int, Real*)>(path, "predict"), entries = std::vector<Real>(),
          sums = std::vector<Real>()](std::span<const float> row, std::span<double> out) mutable {
    entries.assign(row.begin(), row.end());
    for (Real& entry : entries) {
      if (std::isnan(entry)) std::memset(&entry, 0xFF, sizeof entry);
    }
    sums.assign(out.size(), 0);
    predict(entries.data(), 0, sums.data());
    std::ranges::copy(sums, out.begin());
  };
}

Answerer with_lleaves(const std::string& path) {
  return [predict = symbol_of<void(double*, double*, int, int)>(path, "forest_root"),
          values = std::vector<double>()](std::span<const float> row, std::span<double> out) mutable {
    values.assign(row.begin(), row.end());
    std::ranges::fill(out, 0);
    predict(values.data(), out.data(), 0, 1);
  };
}

Answerer answerer_for(const std::string& runner, const std::string& path) {
  if (runner == "modelkeep") return with_modelkeep(path);
  if (runner == "lleaves") return with_lleaves(path);
  const bool is_float = symbol_of<const char*()>(path, "get_threshold_type")() == std::string("float32");
  return is_float ? with_tl2cgen<float>(path) : with_tl2cgen<double>(path);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 6) {
    std::cerr << "usage: bench_boosted_row modelkeep|TL2cgen|lleaves MODEL IN.f32 FEATURES OUT.f64 OUTPUTS\n";
    return 2;
  }
  const Answerer answer = answerer_for(arguments[0], arguments[1]);
  std::vector<float> values(std::filesystem::file_size(arguments[2]) / sizeof(float));
  std::ifstream(arguments[2], std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(float)));
  const std::size_t features = std::stoul(arguments[3]);
  const std::size_t outputs = std::stoul(arguments[5]);
  const std::size_t rows = values.size() / features;
  std::vector<double> answers(rows * outputs);

  const auto answer_all = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t row = 0; row < rows; ++row)
      answer(std::span(values).subspan(row * features, features),
             std::span(answers).subspan(row * outputs, outputs));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  answer_all();  // This warms the caches.
  std::cout << answer_all() / static_cast<double>(rows) << '\n';
  std::ofstream(arguments[4], std::ios::binary)
      .write(reinterpret_cast<const char*>(answers.data()),
             static_cast<std::streamsize>(answers.size() * sizeof(double)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
