#include <gmock/gmock.h>

#include <array>
#include <cstdint>

#include "c/calls.h"
#include "support/arrow_streams.h"

namespace modelkeep::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::array<double, 4> values = {1, 2, 3, 4};
constexpr std::array<std::size_t, 2> two_rows = {2, 2};

std::string refusal(const Outcome& outcome) {
  EXPECT_EQ(outcome.code, MODELKEEP_INVALID_INPUT) << outcome.error;
  return outcome.error;
}

void expect_null(const std::string& argument, const Outcome& outcome) {
  EXPECT_EQ(refusal(outcome), argument + ": expected a pointer, found NULL");
}

Outcome run_shaped(const CModel& model, const std::vector<std::size_t>& shape,
                   const void* data = values.data(), modelkeep_dtype dtype = MODELKEEP_F64) {
  return run(modelkeep_run_matrix, model.get(), "predict", dtype, data, shape.data(), shape.size());
}

TEST(CArguments, EachNullIsNamed) {
  const CModel owner = through_bytes(weighted_sum());
  const modelkeep_model* model = owner.get();
  modelkeep_model* loaded = nullptr;
  expect_null("path", call(modelkeep_load, nullptr, nullptr, &loaded));
  expect_null("model", call(modelkeep_load, "file", nullptr, nullptr));
  expect_null("bytes", call(modelkeep_load_bytes, nullptr, 8, nullptr, &loaded));
  expect_null("path", call(modelkeep_verify, nullptr, nullptr, nullptr, nullptr));
  const modelkeep_description* description = nullptr;
  expect_null("model", call(modelkeep_describe, nullptr, &description));
  expect_null("description", call(modelkeep_describe, model, nullptr));
  const char* json = nullptr;
  expect_null("model", call(modelkeep_summarize, nullptr, &json));
  expect_null("json", call(modelkeep_summarize, model, nullptr));

  const auto matrix = modelkeep_run_matrix;
  expect_null("model", run(matrix, nullptr, "predict", MODELKEEP_F64, values.data(), two_rows.data(), 2));
  expect_null("method", run(matrix, model, nullptr, MODELKEEP_F64, values.data(), two_rows.data(), 2));
  expect_null("values", run(matrix, model, "predict", MODELKEEP_F64, nullptr, two_rows.data(), 2));
  expect_null("shape", run(matrix, model, "predict", MODELKEEP_F64, values.data(), nullptr, 2));
  expect_null("answer", call(matrix, model, "predict", MODELKEEP_F64, values.data(), two_rows.data(), 2,
                             nullptr, nullptr));
  expect_null("columns", run(modelkeep_run_table, model, "predict", nullptr, 2, 1));
  const modelkeep_column a = {text("a"), MODELKEEP_F64, values.data(), nullptr};
  expect_null("columns[1].values",
              run_table(owner, "predict", {a, {text("b"), MODELKEEP_F64, nullptr, nullptr}}, 1));
  expect_null("columns[1].name",
              run_table(owner, "predict", {a, {{nullptr, 1}, MODELKEEP_F64, values.data(), nullptr}}, 1));
  expect_null("stream", run(modelkeep_run_arrow, model, "predict", nullptr));

  modelkeep_reservoir* reservoir = nullptr;
  expect_null("model", call(modelkeep_reservoir_new, nullptr, &reservoir, nullptr, nullptr));
  expect_null("reservoir", call(modelkeep_reservoir_new, model, nullptr, nullptr, nullptr));
  expect_null("reservoir", call(modelkeep_reservoir_step, nullptr, nullptr, 0, nullptr, 0));
  expect_null("reservoir", call(modelkeep_reservoir_reset, nullptr));

  EXPECT_EQ(modelkeep_load(nullptr, nullptr, nullptr, nullptr), MODELKEEP_INVALID_INPUT);
  modelkeep_model_free(nullptr);
  modelkeep_array_free(nullptr);
  modelkeep_report_free(nullptr);
  modelkeep_reservoir_free(nullptr);
}

TEST(CArguments, SizesThatOverflowAreRefusedBeforeAnythingIsRead) {
  const CModel model = through_bytes(weighted_sum());
  const std::string too_many = "elements are more than memory can hold";
  modelkeep_model* loaded = nullptr;
  EXPECT_THAT(refusal(call(modelkeep_load_bytes, "x", SIZE_MAX, nullptr, &loaded)), HasSubstr(too_many));
  EXPECT_THAT(refusal(run_shaped(model, {(SIZE_MAX / 2) + 2, 2})), HasSubstr("too large"));
  EXPECT_THAT(refusal(run_shaped(model, {(SIZE_MAX / 32) + 1, 2})),
              ::testing::AnyOf(HasSubstr("too large"), HasSubstr(too_many)));
  EXPECT_THAT(refusal(run(modelkeep_run_matrix, model.get(), "predict", MODELKEEP_F64, values.data(),
                          two_rows.data(), SIZE_MAX)),
              HasSubstr("rank: expected 1 to 64"));

  const modelkeep_column numbers = {text("a"), MODELKEEP_F64, values.data(), nullptr};
  EXPECT_THAT(refusal(run(modelkeep_run_table, model.get(), "predict", &numbers, SIZE_MAX / 8, 1)),
              HasSubstr(too_many));
  for (const modelkeep_dtype dtype : {MODELKEEP_F64, MODELKEEP_F32, MODELKEEP_BOOL, MODELKEEP_TEXT}) {
    EXPECT_THAT(refusal(run_table(model, "predict", {{text("a"), dtype, values.data(), nullptr}}, SIZE_MAX)),
                HasSubstr(too_many));
  }
  const modelkeep_text endless = {"x", SIZE_MAX};
  EXPECT_THAT(refusal(run_table(model, "predict", {{text("a"), MODELKEEP_TEXT, &endless, nullptr}}, 1)),
              HasSubstr(too_many));
}

TEST(CArguments, WrongDtypesShapesAndAddressesAreRefused) {
  const CModel model = through_bytes(weighted_sum());
  EXPECT_EQ(refusal(run_shaped(model, {1, 2}, values.data(), MODELKEEP_TEXT)),
            "dtype: expected MODELKEEP_F64 or MODELKEEP_F32, found 6");
  EXPECT_EQ(refusal(run_shaped(model, {1, 2}, reinterpret_cast<const char*>(values.data()) + 4)),
            "values: expected an address that is a multiple of 8");
  EXPECT_EQ(refusal(run_shaped(model, {})), "rank: expected 1 to 64, found 0");
  EXPECT_EQ(run_shaped(model, {1, 4}).code, MODELKEEP_SHAPE_MISMATCH);
  EXPECT_EQ(refusal(run_table(model, "predict", {{}}, 1)),
            "columns[0].dtype: expected a dtype of numbers or text, found 0");
  EXPECT_EQ(refusal(run_table(model, "predict", {}, 1)),
            "column_count: expected at least one column, found 0");
  const modelkeep_column a = {text("a"), MODELKEEP_F64, values.data(), nullptr};
  EXPECT_THAT(refusal(run_table(model, "predict", {a}, 1)), HasSubstr("lacks the column 'b'"));
  EXPECT_THAT(refusal(run_table(model, "guess", {a}, 1)), HasSubstr("no method \"guess\""));
}

TEST(CArguments, OptionsOfANewerHeaderAreTakenIfItsNewMembersAreZero) {
  struct Newer {
    modelkeep_load_options known;
    std::size_t added;
  } options = {};
  const std::string path = fixture_path("rclib/v1/lms.rclib");
  const auto verify = [&] { return call(modelkeep_verify, path.c_str(), &options.known, nullptr, nullptr); };
  for (const std::size_t size : {std::size_t{0}, sizeof options.known - 1, SIZE_MAX}) {
    options.known.size = size;
    EXPECT_THAT(refusal(verify()), HasSubstr("options.size: expected the size of the struct"));
  }
  options.known.size = sizeof options;
  EXPECT_EQ(verify().error, "");
  options.added = 1;
  EXPECT_THAT(refusal(verify()), HasSubstr("newer than this library"));
  options.known.size = sizeof options.known;
  EXPECT_EQ(verify().error, "");
}

TEST(CArguments, AStreamIsReleasedWhateverGoesWrong) {
  const CModel named = through_bytes(weighted_sum());
  const CModel twice = through_bytes({"linear_regressor", {{"coefficients", Tensor(std::vector{2.0})}}});
  const HandMadeArray numbers = {"g", 2, {{}, buffer_of(std::vector{1.0, 2.0})}};
  const auto outcome_of = [&](const CModel& model, const char* method, int status) {
    HandMadeStream stream(numbers, 2, status);
    Outcome outcome = run(modelkeep_run_arrow, model.get(), method, stream.get());
    EXPECT_EQ(stream.unreleased(), 0);
    EXPECT_THAT(refusal(run(modelkeep_run_arrow, twice.get(), "predict", stream.get())),
                HasSubstr("released"));
    return outcome;
  };
  EXPECT_THAT(elements_of<double>(*outcome_of(twice, "predict", 0).answer),
              ::testing::ElementsAre(2, 4, 2, 4));
  expect_null("model", outcome_of(nullptr, "predict", 0));
  expect_null("method", outcome_of(twice, nullptr, 0));
  EXPECT_THAT(refusal(outcome_of(twice, "guess", 0)), HasSubstr("no method"));
  EXPECT_THAT(refusal(outcome_of(named, "predict", 0)), HasSubstr("lacks the columns"));
  EXPECT_THAT(refusal(outcome_of(twice, "predict", EIO)), HasSubstr("the Arrow stream failed"));
}

TEST(CArguments, AnExceptionFromAStreamBecomesACode) {
  const CModel model = through_bytes(weighted_sum());
  ArrowArrayStream stream = {};
  const auto outcome_of = [&](int (*get_schema)(ArrowArrayStream*, ArrowSchema*)) {
    stream.get_schema = get_schema;
    stream.release = [](ArrowArrayStream* self) { self->release = nullptr; };
    const Outcome outcome = run(modelkeep_run_arrow, model.get(), "predict", &stream);
    EXPECT_EQ(outcome.code, MODELKEEP_OTHER_ERROR);
    return outcome.error;
  };
  EXPECT_EQ(outcome_of([](ArrowArrayStream*, ArrowSchema*) -> int { throw std::runtime_error("gone\x1b"); }),
            "gone\\x1b");
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass)
  EXPECT_EQ(outcome_of([](ArrowArrayStream*, ArrowSchema*) -> int { throw 7; }),
            "an exception of an unknown type");
}

}  // namespace
}  // namespace modelkeep::testing
