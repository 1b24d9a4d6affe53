// What all the classical kinds promise.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/text.h"
#include "kernels/every_target.h"
#include "modelkeep/file.h"
#include "models/classical/examples.h"
#include "models/kind.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

/// Calls `body(model, method, rows)` for every method but score, with few features and with many.
template <class Body>
void for_every_method(std::size_t count, const Body& body) {
  std::mt19937 engine(2);
  for (const std::size_t features : {3U, 21U}) {
    for (const Example& example : fitted_examples(features)) {
      const Model model(example.kind, example.fields);
      for (const std::string& method : model.methods()) {
        if (method == "score") continue;
        SCOPED_TRACE(example.kind + "." + method + " with " + counted(features, "feature"));
        const std::size_t width =
            method == "inverse_transform" ? *ModelAccess::signature(model).transformed_width : features;
        body(model, method, random_tensor({count, width}, engine));
      }
    }
  }
}

Tensor rows_of(const Tensor& tensor, std::size_t first, std::size_t count) {
  Shape shape = tensor.shape();
  const std::size_t row_bytes =
      tensor.dtype() == DType::text ? sizeof(std::string) : tensor.bytes().size() / shape[0];
  shape[0] = count;
  return Tensor(
      TensorView(tensor.dtype(), shape, static_cast<const std::byte*>(tensor.data()) + first * row_bytes));
}

TEST(EveryKind, ARowsAnswerDoesNotDependOnItsBatch) {
  for_every_method(119, [](const Model& model, const std::string& method, const Tensor& rows) {
    on_every_target([&] {
      const Tensor all = model.run(method, rows);
      for (const auto& [first, count] : {std::pair{0U, 1U}, {50, 1}, {118, 1}, {3, 2}, {7, 21}}) {
        ASSERT_EQ(model.run(method, rows_of(rows, first, count)), rows_of(all, first, count));
      }
    });
  });
}

TEST(EveryKind, ThreadsAndFloat32InputChangeNoBit) {
  for_every_method(5000, [](const Model& model, const std::string& method, const Tensor& rows) {
    const std::vector<float> floats(rows.values<double>().begin(), rows.values<double>().end());
    const TensorView narrow(floats, rows.shape());
    // The examples' weights all fit float32, so this one method works in float32 on such rows.
    const bool follows_rows = model.kind() == "pca" && method == "transform";
    EXPECT_TRUE(
        model.run(method, narrow, {.threads = 3}) ==
        model.run(method, follows_rows ? narrow : static_cast<const TensorView&>(rows), {.threads = 1}));
  });
}

TEST(EveryKind, AnswersNoRowsWithNoRows) {
  for_every_method(1, [](const Model& model, const std::string& method, const Tensor& row) {
    EXPECT_EQ(model.run(method, rows_of(row, 0, 0)), rows_of(model.run(method, row), 0, 0));
  });
}

TEST(EveryKind, NamesTheFirstCellThatIsNotFinite) {
  for_every_method(300, [](const Model& model, const std::string& method, const Tensor& rows) {
    for (const double bad : {std::nan(""), -std::numeric_limits<double>::infinity()}) {
      Numbers values = rows.to_doubles();
      values[250 * rows.shape()[1] + 1] = values.back() = bad;
      try {
        (void)model.run(method, TensorView(values, rows.shape()));
        ADD_FAILURE() << "accepted " << bad;
      } catch (const InvalidCell& error) {
        EXPECT_EQ(std::pair(error.row(), error.column()), std::pair(250UL, 1UL));
      }
    }
  });
}

TEST(EveryKind, AnswersTheSameAfterSavingAndLoading) {
  for_every_method(5, [](const Model& model, const std::string& method, const Tensor& rows) {
    EXPECT_EQ(load(save_to_bytes(model)).run(method, rows), model.run(method, rows));
  });
}

TEST(EveryKind, OpensUnfittedButRefusesToPredict) {
  for (const Example& example : fitted_examples(3)) {
    SCOPED_TRACE(example.kind);
    Record settings;
    for (const Field& field : example.fields) {
      if (field.value.type() == ValueType::text || field.value.type() == ValueType::boolean)
        settings.set(field.name, field.value);
    }
    EXPECT_THROW(Model(example.kind, with(example.fields, {{"surprise", 1}})), UnsupportedFormat);
    // These come only from importers, which take nothing unfitted.
    if (example.kind == "linear_map" || example.kind == "local_outlier_factor") {
      EXPECT_THROW(Model(example.kind, settings), InvalidInput);
      continue;
    }
    const Model model(example.kind, settings);
    EXPECT_EQ(load(save_to_bytes(model)).fields(), settings);
    EXPECT_NE(
        error_of<InvalidInput>([&] { return model.predict(Numbers{1, 2, 3}); }).find("before it was fitted"),
        std::string::npos);
    EXPECT_THROW(Model(example.kind, with(settings, {{"surprise", 1}})), UnsupportedFormat);
  }
}

/// Wrong values of about the right type.
std::vector<Value> damaged(const Value& value) {
  std::vector<Value> wrong{Value(), -1,           0,      std::numeric_limits<std::uint64_t>::max(),
                           1e308,   std::nan(""), "other"};
  if (value.type() != ValueType::tensor) return wrong;
  const Tensor& tensor = value.tensor();
  for (const std::size_t count : {std::size_t{0}, tensor.shape()[0] - 1}) {
    wrong.emplace_back(rows_of(tensor, 0, count));
  }
  wrong.emplace_back(tensor.reshaped({1, tensor.size()}));
  wrong.emplace_back(tensor.reshaped({tensor.size(), 1}));
  const auto fill = [&](auto element) {
    wrong.emplace_back(Tensor(std::vector(tensor.size(), element), tensor.shape()));
  };
  for (const std::int32_t element : {-2, 0, std::numeric_limits<std::int32_t>::max()}) fill(element);
  for (const std::int64_t element : {std::int64_t{-1}, std::numeric_limits<std::int64_t>::max()})
    fill(element);
  for (const double element : {0.0, -1e308, std::nan("")}) fill(element);
  return wrong;
}

TEST(EveryKind, ADamagedFieldIsRefusedOrStillRuns) {
  std::size_t refused = 0;
  std::size_t answered = 0;
  for (const Example& example : fitted_examples(3)) {
    for (const Field& field : example.fields) {
      for (const Value& wrong : damaged(field.value)) {
        try {
          const Model model(example.kind, with(example.fields, {{field.name, wrong}}));
          for (const std::string& method : model.methods()) {
            if (method == "score" || method == "inverse_transform") continue;
            EXPECT_EQ(model.run(method, matrix_of({{1, -2, 3}, {0, 0, 0}})).shape()[0], 2U);
            ++answered;
          }
        } catch (const Error&) {
          ++refused;
        }
      }
    }
  }
  EXPECT_GT(refused, answered);
  EXPECT_GT(answered, 0U);
}

}  // namespace
}  // namespace modelkeep::testing
