// Makes each allocation of a job fail in turn. An exception that reached C, or a noexcept function, would end
// this program.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "c/calls.h"
#include "support/arrow_streams.h"

namespace {
thread_local std::size_t allocations = 0;
thread_local std::size_t live_blocks = 0;
/// The allocations with numbers from the first up to the second fail.
thread_local std::pair<std::size_t, std::size_t> failing = {};

void* allocate(std::size_t size, bool may_fail) {
  const std::size_t number = allocations++;
  if (may_fail && number >= failing.first && number < failing.second) return nullptr;
  ++live_blocks;
  return std::malloc(size);
}
}  // namespace

// Replacements for the whole test program, and so for the library too.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  // simdjson does not check one such allocation, but only the larger one after it. So these never fail alone.
  return allocate(size, failing.second == SIZE_MAX);
}
void* operator new(std::size_t size) {
  void* const memory = allocate(size, true);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
void* operator new[](std::size_t size, const std::nothrow_t& tag) noexcept { return operator new(size, tag); }
void* operator new[](std::size_t size) { return operator new(size); }
void operator delete(void* memory) noexcept {
  live_blocks -= memory != nullptr ? 1 : 0;
  std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace modelkeep::testing {
namespace {

/// The calls of one job, which allocate nothing themselves.
class Job {
 public:
  template <class Function, class... Arguments>
  bool call(Function function, Arguments... arguments) {
    modelkeep_report* given = nullptr;
    const modelkeep_code code = function(arguments..., &given);
    const CReport report(given);
    if (code == MODELKEEP_OUT_OF_MEMORY && report->error == std::string_view("out of memory")) {
      ran_out = true;
    } else if (code != MODELKEEP_OK) {
      ++other_errors;
    }
    return code == MODELKEEP_OK;
  }

  template <class Function, class... Arguments>
  void run(Function function, Arguments... arguments) {
    modelkeep_array* answer = nullptr;
    call(function, arguments..., nullptr, &answer);
    modelkeep_array_free(answer);
  }

  /// Loads a model, and runs each of its methods on a row, which has an unseen category if it takes text.
  void serve(const char* path) {
    modelkeep_model* loaded = nullptr;
    if (!call(modelkeep_load, path, nullptr, &loaded)) return;
    const CModel model(loaded);
    const modelkeep_description* about = nullptr;
    if (!call(modelkeep_describe, loaded, &about)) return;
    std::array<modelkeep_column, 32> columns = {};
    const modelkeep_text word = text("a word that is too long to be stored in place");
    const double number = 0.5;
    for (std::size_t i = 0; i < about->input_count; ++i) {
      const bool is_text = about->input_types != nullptr && about->input_types[i] == MODELKEEP_TEXT;
      columns.at(i) = {about->input_names != nullptr ? about->input_names[i] : modelkeep_text{},
                       is_text ? MODELKEEP_TEXT : MODELKEEP_F64,
                       is_text ? static_cast<const void*>(&word) : &number, nullptr};
    }
    for (const char* method : std::span(about->methods, about->method_count))
      run(modelkeep_run_table, loaded, method, columns.data(), about->input_count, 1);
    modelkeep_reservoir* reservoir = nullptr;
    call(modelkeep_reservoir_new, loaded, &reservoir, nullptr, nullptr);
    modelkeep_reservoir_free(reservoir);
  }

  bool ran_out = false;
  int other_errors = 0;
};

/// Runs `work` with one failed allocation, and with none succeeding from that one on, at up to 200 places.
template <class Work>
void expect_to_survive(const Work& work) {
  const auto attempt = [&](std::size_t first, std::size_t end) {
    Job job;
    allocations = 0;
    failing = {first, end};
    work(job);
    failing = {};
    return job;
  };
  const int usual_errors = attempt(0, 0).other_errors;
  attempt(0, 0);
  const std::size_t total = allocations;
  ASSERT_TRUE(attempt(0, SIZE_MAX).ran_out);
  for (std::size_t first = 0; first < total; first += 1 + (total / 200)) {
    for (const std::size_t end : {first + 1, SIZE_MAX}) {
      const std::size_t blocks_before = live_blocks;
      const int errors = attempt(first, end).other_errors;
      ASSERT_EQ(live_blocks - blocks_before, 0U) << "a leak after allocation " << first;
      ASSERT_LE(errors, usual_errors) << "another error at allocation " << first;
    }
  }
}

TEST(CMemory, RunningOutIsACodeAndLeaksNothing) {
  for (const char* name : {"portable/v1/pipeline-text.safetensors", "portable/v1/text_vectorizer.safetensors",
                           "portable/v1/combination-text.safetensors", "xgboost/3.4.1/accents.ubj",
                           "lightgbm/4.7.0/named.txt", "catboost/1.2.10/binary.cbm", "rclib/v1/lms.rclib",
                           "rustyml/0.13.0/DecisionTree-0.bin", "xgboost/3.2.0/binary_logistic.json"}) {
    SCOPED_TRACE(name);
    const std::string path = fixture_path(name);
    expect_to_survive([&](Job& job) { job.serve(path.c_str()); });
  }
}

TEST(CMemory, RunningOutWhileVerifyingIsACode) {
  const std::string path = fixture_path("portable/v1/pipeline.safetensors");
  expect_to_survive([&](Job& job) { job.call(modelkeep_verify, path.c_str(), nullptr, nullptr, nullptr); });
}

TEST(CMemory, RunningOutWhileSummarizingIsACode) {
  const Bytes bytes = save_to_bytes(soil_coder());
  expect_to_survive([&](Job& job) {
    modelkeep_model* model = nullptr;
    const char* json = nullptr;
    if (job.call(modelkeep_load_bytes, bytes.data(), bytes.size(), nullptr, &model))
      job.call(modelkeep_summarize, model, &json);
    modelkeep_model_free(model);
  });
}

TEST(CMemory, RunningOutStillReleasesAStream) {
  const CModel model = through_bytes({"linear_regressor", {{"coefficients", Tensor(std::vector{2.0})}}});
  const HandMadeArray numbers = {"g", 2, {{}, buffer_of(std::vector{1.0, 2.0})}};
  expect_to_survive([&](Job& job) {
    const auto planned = std::exchange(failing, {});
    HandMadeStream stream(numbers, 2);
    allocations = 0;
    failing = planned;
    job.run(modelkeep_run_arrow, model.get(), "predict", stream.get());
    failing = {};
    EXPECT_EQ(stream.unreleased(), 0);
  });
}

TEST(CMemory, AStepAllocatesNothing) {
  modelkeep_reservoir* made = nullptr;
  ASSERT_EQ(
      modelkeep_reservoir_new(open_fixture("rclib/v1/lms.rclib").get(), &made, nullptr, nullptr, nullptr),
      MODELKEEP_OK);
  const CReservoir reservoir(made);
  double value = 0.5;
  modelkeep_report* report = nullptr;
  allocations = 0;
  const modelkeep_code code = modelkeep_reservoir_step(made, &value, 1, &value, 1, &report);
  EXPECT_EQ(std::size_t{allocations}, 0U);
  EXPECT_EQ(code, MODELKEEP_OK);
}

}  // namespace
}  // namespace modelkeep::testing
