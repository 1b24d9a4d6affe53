#pragma once

// Lets the tests call the C API and look at what it gives, without freeing each result by hand.

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "modelkeep/c.h"
#include "modelkeep/file.h"
#include "support/files.h"

namespace modelkeep::testing {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
using CModel = std::unique_ptr<modelkeep_model, Freer<modelkeep_model_free>>;
using CArray = std::unique_ptr<modelkeep_array, Freer<modelkeep_array_free>>;
using CReport = std::unique_ptr<modelkeep_report, Freer<modelkeep_report_free>>;
using CReservoir = std::unique_ptr<modelkeep_reservoir, Freer<modelkeep_reservoir_free>>;

struct Outcome {
  modelkeep_code code = MODELKEEP_OK;
  std::string error = {};
  std::size_t row = 0;
  std::vector<std::string> warnings = {};
  CArray answer = {};
};

/// Calls `function` with a report as its last argument.
template <class Function, class... Arguments>
Outcome call(Function function, Arguments... arguments) {
  modelkeep_report stale = {};
  modelkeep_report* given = &stale;
  Outcome outcome{function(arguments..., &given)};
  if (given == &stale) {
    ADD_FAILURE() << "the report was not set";
    return outcome;
  }
  const CReport report(given);
  EXPECT_EQ(outcome.code != MODELKEEP_OK, report && report->error != nullptr);
  if (!report) return outcome;
  if (report->error != nullptr) outcome.error = report->error;
  outcome.row = report->row;
  outcome.warnings.assign(report->warnings, report->warnings + report->warning_count);
  return outcome;
}

/// Calls a `modelkeep_run_` function with the default options.
template <class Function, class... Arguments>
Outcome run(Function function, Arguments... arguments) {
  modelkeep_array stale = {};
  modelkeep_array* answer = &stale;
  Outcome outcome = call(function, arguments..., nullptr, &answer);
  EXPECT_EQ(outcome.code == MODELKEEP_OK, answer != nullptr);
  outcome.answer.reset(answer == &stale ? nullptr : answer);
  return outcome;
}

inline Outcome run_table(const CModel& model, const char* method,
                         const std::vector<modelkeep_column>& columns, std::size_t rows) {
  return run(modelkeep_run_table, model.get(), method, columns.data(), columns.size(), rows);
}

inline CModel open_fixture(const std::string& name, const modelkeep_load_options* options = nullptr) {
  modelkeep_model* model = nullptr;
  EXPECT_EQ(call(modelkeep_load, fixture_path(name).c_str(), options, &model).error, "");
  return CModel(model);
}

inline CModel through_bytes(const Model& source) {
  const Bytes bytes = save_to_bytes(source);
  modelkeep_model* model = nullptr;
  EXPECT_EQ(call(modelkeep_load_bytes, bytes.data(), bytes.size(), nullptr, &model).error, "");
  return CModel(model);
}

inline const modelkeep_description& describe(const CModel& model) {
  const modelkeep_description* description = nullptr;
  EXPECT_EQ(call(modelkeep_describe, model.get(), &description).error, "");
  return *description;
}

inline modelkeep_text text(std::string_view text) { return {text.data(), text.size()}; }

template <class T>
std::vector<T> elements_of(const modelkeep_array& array) {
  return {static_cast<const T*>(array.data), static_cast<const T*>(array.data) + array.count};
}

inline std::vector<std::string> strings_of(const modelkeep_text* texts, std::size_t count) {
  std::vector<std::string> strings;
  for (const modelkeep_text& text : std::span(texts, count)) {
    EXPECT_EQ(text.data[text.size], '\0');
    strings.emplace_back(text.data, text.size);
  }
  return strings;
}

inline std::vector<std::string> strings_of(const modelkeep_array& array) {
  EXPECT_EQ(array.dtype, MODELKEEP_TEXT);
  return strings_of(static_cast<const modelkeep_text*>(array.data), array.count);
}

/// Transforms a "soil" and a "height" into the code of the soil and the height. An unseen soil is -1, and
/// a missing one is -2.
inline Model soil_coder() {
  using namespace std::string_literals;
  const Record soils = {{"categories", Tensor(std::vector{""s, " peat"s, "a"s, "a\0b"s, "löss"s})},
                        {"codes", Tensor(std::vector<double>{0, 1, 2, 3, 4})},
                        {"unknown", -1.0},
                        {"missing", -2.0}};
  const auto part = [](const char* kind, const Record& fields, std::int64_t column) {
    return Record{{"kind", kind}, {"fields", fields}, {"columns", Tensor(std::vector{column})}};
  };
  const Record keep = {{"feature_count", 1}, {"columns", Tensor(std::vector<std::int64_t>{0})}};
  const List parts = {part("ordinal_encoder", {{"columns", List{soils}}}, 0),
                      part("column_selector", keep, 1)};
  return {"column_transformer",
          {{"feature_count", 2}, {"parts", parts}, {"inputs", Tensor(std::vector{"soil"s, "height"s})}}};
}

/// Predicts a + 10 b.
inline Model weighted_sum() {
  return {"linear_regressor",
          {{"coefficients", Tensor(std::vector{1.0, 10.0})},
           {"inputs", Tensor(std::vector<std::string>{"a", "b"})}}};
}

}  // namespace modelkeep::testing
