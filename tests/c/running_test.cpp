#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <thread>

#include "c/calls.h"
#include "modelkeep/error.h"
#include "support/checks.h"
#include "support/models.h"

namespace modelkeep::testing {
namespace {

using ::testing::ElementsAre;
using namespace std::string_view_literals;

void expect_same(const modelkeep_array& found, const Tensor& expected) {
  ASSERT_EQ(Shape(found.shape, found.shape + found.rank), expected.shape());
  ASSERT_NE(found.data, nullptr);
  if (expected.dtype() == DType::text) {
    EXPECT_THAT(strings_of(found), ::testing::ElementsAreArray(expected.values<std::string>()));
    return;
  }
  const std::array dtypes = {DType::text, DType::f64, DType::f32, DType::i64, DType::u64, DType::boolean};
  const TensorView numbers(dtypes.at(found.dtype), expected.shape(), found.data);
  EXPECT_TRUE(all_close(numbers.to_doubles(), expected.to_doubles(), 0));
}

/// The C API must give what C++ gives, be that an answer or an error.
void expect_as_in_cpp(const Outcome& outcome, const Model& model, const char* method, const Rows& rows) {
  std::vector<std::string> warnings;
  const WorkOptions work{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }};
  try {
    const Tensor expected = model.run(method, rows, work);
    ASSERT_EQ(outcome.error, "");
    expect_same(*outcome.answer, expected);
    EXPECT_EQ(outcome.warnings, warnings);
  } catch (const Error& error) {
    EXPECT_THAT(outcome.error, ::testing::EndsWith(error.problem()));
  }
}

TEST(CRunning, EveryKindAndMethodAnswersAsInCpp) {
  std::size_t answered = 0;
  for (const auto& [name, source] : models_of_every_kind()) {
    const CModel model = open_fixture("portable/" + name);
    const modelkeep_description& description = describe(model);
    EXPECT_EQ(description.kind, source.kind());
    EXPECT_EQ(description.input_count, source.inputs().width.value_or(0));
    ASSERT_EQ(description.classes != nullptr, source.classes().has_value());
    if (source.classes()) expect_same(*description.classes, *source.classes());

    for (const std::size_t count : {0, 3}) {
      const std::optional<Table> table = rows_for(source, count);
      if (!table) continue;
      const std::vector texts(count, text("a"));
      std::vector<modelkeep_column> columns;
      for (const Column& column : table->columns()) {
        const bool is_text = column.values.dtype() == DType::text;
        columns.push_back({text(column.name), is_text ? MODELKEEP_TEXT : MODELKEEP_F64,
                           is_text ? texts.data() : column.values.data(), nullptr});
      }
      const Shape shape = {count, columns.size()};
      const std::vector<float> matrix(count * columns.size(), 0.3F);
      for (const char* method : std::span(description.methods, description.method_count)) {
        SCOPED_TRACE(name + " " + method);
        const Outcome outcome = run_table(model, method, columns, count);
        expect_as_in_cpp(outcome, source, method, {*table, Container::data_frame});
        expect_as_in_cpp(
            run(modelkeep_run_matrix, model.get(), method, MODELKEEP_F32, matrix.data(), shape.data(), 2),
            source, method, TensorView(matrix, shape));
        answered += outcome.answer ? 1 : 0;
      }
    }
  }
  EXPECT_GT(answered, 200U);
}

TEST(CRunning, DescribesNamesTypesAndMethods) {
  const CModel coder = through_bytes(soil_coder());
  const modelkeep_description& named = describe(coder);
  EXPECT_EQ(&named, &describe(coder));
  EXPECT_THAT(strings_of(named.input_names, named.input_count), ElementsAre("soil", "height"));
  EXPECT_THAT(std::vector(named.input_types, named.input_types + 2),
              ElementsAre(MODELKEEP_TEXT, MODELKEEP_F64));

  const CModel line = through_bytes({"linear_regressor", {{"coefficients", Tensor(std::vector{2.0, 3.0})}}});
  const modelkeep_description& plain = describe(line);
  EXPECT_EQ(plain.input_count, 2U);
  EXPECT_EQ(plain.input_names, nullptr);
  EXPECT_EQ(plain.input_types, nullptr);
  EXPECT_THAT(std::vector<std::string>(plain.methods, plain.methods + plain.method_count),
              ::testing::AllOf(::testing::Contains("predict"), ::testing::Not(::testing::Contains("score"))));
}

TEST(CRunning, LabelsKeepTheirValuesInEveryDtype) {
  const auto predicted = [](const Tensor& classes) {
    const CModel model = through_bytes(
        {"linear_classifier", {{"coefficients", Tensor(std::vector{1.0}, {1, 1})}, {"classes", classes}}});
    const std::vector<double> rows = {1, -1};
    return run_table(model, "predict", {{{}, MODELKEEP_F64, rows.data(), nullptr}}, 2).answer;
  };
  const CArray narrow = predicted(Tensor(std::vector<std::int8_t>{-128, 5}));
  EXPECT_EQ(narrow->dtype, MODELKEEP_I64);
  EXPECT_THAT(elements_of<std::int64_t>(*narrow), ElementsAre(5, -128));
  const CArray wide = predicted(Tensor(std::vector<std::uint64_t>{1, UINT64_MAX}));
  EXPECT_EQ(wide->dtype, MODELKEEP_U64);
  EXPECT_THAT(elements_of<std::uint64_t>(*wide), ElementsAre(UINT64_MAX, 1));
  const CArray flags = predicted(Tensor(std::vector{false, true}));
  EXPECT_EQ(flags->dtype, MODELKEEP_BOOL);
  EXPECT_THAT(elements_of<std::uint8_t>(*flags), ElementsAre(1, 0));
  const CArray words = predicted(Tensor(std::vector{std::string(), std::string("a\0b"sv)}));
  EXPECT_THAT(strings_of(*words), ElementsAre("a\0b"sv, ""));
}

/// The codes of these soils, or the error.
Outcome code_soils(const std::vector<modelkeep_text>& soils, const std::uint8_t* missing = nullptr) {
  const std::vector<double> heights(soils.size());
  return run_table(through_bytes(soil_coder()), "transform",
                   {{text("height"), MODELKEEP_F64, heights.data(), nullptr},
                    {text("soil"), MODELKEEP_TEXT, soils.data(), missing}},
                   soils.size());
}

TEST(CRunning, TextIsTakenWholeAndExactly) {
  const std::array<std::uint8_t, 7> missing = {0, 0, 0, 0, 0, 0, 255};
  const Outcome outcome = code_soils(
      {text(""), {"abc", 1}, text("a\0b"sv), text("löss"), text("a\0c"sv), text("peat"), {}}, missing.data());
  ASSERT_EQ(outcome.error, "");
  EXPECT_THAT(elements_of<double>(*outcome.answer), ElementsAre(0, 0, 2, 0, 3, 0, 4, 0, -1, 0, -1, 0, -2, 0));
  EXPECT_THAT(
      outcome.warnings,
      ElementsAre(R"(column "soil": 2 of 7 rows had a category not seen in training, such as "a\x00c")"));
}

TEST(CRunning, TextThatIsNullOrNotUtf8IsAnInvalidCell) {
  // Latin-1, a character that is cut off, a surrogate, and a zero that is spelled in two bytes.
  for (const std::string_view bad : {"l\xf6ss"sv, "lö"sv.substr(0, 2), "l\xed\xa0\x80"sv, "l\xc0\x80"sv}) {
    const Outcome outcome = code_soils({text("a"), text(bad)});
    EXPECT_EQ(outcome.code, MODELKEEP_INVALID_CELL);
    EXPECT_EQ(outcome.row, 1U);
    EXPECT_THAT(
        outcome.error,
        ::testing::MatchesRegex(R"(row 1, column "soil": expected UTF-8, found the byte 0x.. at offset 1)"));
  }
  EXPECT_THAT(code_soils({{}}).error,
              ::testing::StartsWith(R"(row 0, column "soil": expected text, found NULL)"));
}

TEST(CRunning, NumbersOfEveryDtypeMayBeMissing) {
  const CModel model = through_bytes(soil_coder());
  const std::vector soils(2, text("a"));
  const std::array<std::uint8_t, 2> second = {0, 1};
  const auto expect_heights = [&](modelkeep_dtype dtype, const auto& cells, double first) {
    for (const std::uint8_t* missing : {second.data(), static_cast<const std::uint8_t*>(nullptr)}) {
      const Outcome outcome = run_table(model, "transform",
                                        {{text("soil"), MODELKEEP_TEXT, soils.data(), nullptr},
                                         {text("height"), dtype, cells.data(), missing}},
                                        2);
      ASSERT_EQ(outcome.error, "");
      EXPECT_TRUE(all_close(elements_of<double>(*outcome.answer),
                            std::vector<double>{2, first, 2, missing != nullptr ? NAN : 0}, 0));
    }
  };
  expect_heights(MODELKEEP_F64, std::vector{0.1, 0.0}, 0.1);
  expect_heights(MODELKEEP_F32, std::vector{0.1F, 0.0F}, 0.1F);
  expect_heights(MODELKEEP_I64, std::vector<std::int64_t>{-3, 0}, -3);
  expect_heights(MODELKEEP_U64, std::vector<std::uint64_t>{UINT64_MAX, 0}, 0x1p64);
  expect_heights(MODELKEEP_BOOL, std::vector<std::uint8_t>{7, 0}, 1);
}

TEST(CRunning, ACellThatTheModelRefusesIsNamed) {
  const std::vector<double> good = {1, 2, 3};
  const std::vector<double> bad = {1, 2, NAN};
  const Outcome outcome = run_table(
      through_bytes(weighted_sum()), "predict",
      {{text("b"), MODELKEEP_F64, bad.data(), nullptr}, {text("a"), MODELKEEP_F64, good.data(), nullptr}}, 3);
  EXPECT_EQ(outcome.code, MODELKEEP_INVALID_CELL);
  EXPECT_EQ(outcome.row, 2U);
  EXPECT_EQ(outcome.error, R"(row 2, column "b": expected a finite number, found a missing value)");
}

TEST(CRunning, AnAnswerOutlivesTheRowsAndTheModel) {
  const Record keep_all = {{"feature_count", 2}, {"columns", Tensor(std::vector<std::int64_t>{0, 1})}};
  std::vector<double> rows = {1, 2};
  const std::size_t width = 2;
  const Outcome outcome = run(modelkeep_run_matrix, through_bytes({"column_selector", keep_all}).get(),
                              "transform", MODELKEEP_F64, rows.data(), &width, 1);
  std::ranges::fill(rows, 0);
  EXPECT_THAT(elements_of<double>(*outcome.answer), ElementsAre(1, 2));
}

TEST(CRunning, ThreadsShareAModelAndEachGetsItsOwnReport) {
  const CModel model = through_bytes(soil_coder());
  std::vector<std::jthread> threads;
  for (const std::string_view soil : {"sand", "silt", "chalk", "marl"}) {
    threads.emplace_back([&model, soil] {
      const modelkeep_text cell = text(soil);
      const double height = 1;
      for (int turn = 0; turn < 100; ++turn) {
        const modelkeep_text* names = describe(model).input_names;
        const Outcome outcome = run_table(
            model, "transform",
            {{names[0], MODELKEEP_TEXT, &cell, nullptr}, {names[1], MODELKEEP_F64, &height, nullptr}}, 1);
        EXPECT_THAT(outcome.warnings, ElementsAre(::testing::HasSubstr(std::string(soil))));
      }
    });
  }
}

}  // namespace
}  // namespace modelkeep::testing
