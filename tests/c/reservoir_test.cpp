#include <gmock/gmock.h>

#include <cmath>
#include <iterator>
#include <sstream>

#include "c/calls.h"
#include "modelkeep/esn.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

struct Stepper {
  explicit Stepper(const CModel& model) {
    modelkeep_reservoir* made = nullptr;
    outcome = call(modelkeep_reservoir_new, model.get(), &made, &inputs, &outputs);
    reservoir.reset(made);
  }

  /// The outputs for the series that the fixtures' README calls s(rows, phase).
  [[nodiscard]] std::vector<double> run(std::size_t rows, double phase) const {
    std::vector<double> row(inputs);
    std::vector<double> answers(rows * outputs);
    for (std::size_t time = 0; time < rows; ++time) {
      for (std::size_t column = 0; column < inputs; ++column)
        row[column] = std::sin((0.3 * static_cast<double>(time)) + phase + static_cast<double>(column));
      EXPECT_EQ(call(modelkeep_reservoir_step, reservoir.get(), row.data(), inputs, &answers[time * outputs],
                     outputs)
                    .error,
                "");
    }
    return answers;
  }

  Outcome outcome;
  CReservoir reservoir;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
};

std::vector<double> frozen_output(const std::string& name, const std::string& method) {
  const std::string all = read_text(fixture_path("rclib/v1/" + name + ".txt"));
  const std::string heading = "output " + method + " ";
  std::istringstream numbers(all.substr(all.find(heading) + heading.size()));
  return {std::istream_iterator<double>(numbers), {}};
}

TEST(CReservoir, StepsGiveTheAnswersOfRclib) {
  for (const std::string name :
       {"lms", "nvar_cubic", "parallel_rls", "serial_ridge", "deep_rls_forgetting"}) {
    SCOPED_TRACE(name);
    const Stepper stepper(open_fixture("rclib/v1/" + name + ".rclib"));
    EXPECT_TRUE(all_close(stepper.run(5, 2), frozen_output(name, "predict_online"), 1e-9));
    EXPECT_EQ(call(modelkeep_reservoir_reset, stepper.reservoir.get()).error, "");
    EXPECT_TRUE(all_close(stepper.run(15, 1), frozen_output(name, "predict"), 1e-9));
  }
}

TEST(CReservoir, AFailedStepChangesNothingAndTheOutputMayBeTheInput) {
  const CModel model = open_fixture("rclib/v1/serial_ridge.rclib");
  const Stepper disturbed(model);
  const Stepper plain(model);
  std::vector<double> values = {0.5, 0.5};
  const auto step = [&](const double* input, std::size_t inputs, double* output, std::size_t outputs) {
    return call(modelkeep_reservoir_step, disturbed.reservoir.get(), input, inputs, output, outputs).code;
  };
  EXPECT_EQ(step(values.data(), 2, values.data(), 1), MODELKEEP_SHAPE_MISMATCH);
  EXPECT_EQ(step(values.data(), 1, values.data(), 2), MODELKEEP_SHAPE_MISMATCH);
  EXPECT_EQ(step(nullptr, 1, values.data(), 1), MODELKEEP_INVALID_INPUT);
  EXPECT_EQ(step(values.data(), 1, nullptr, 1), MODELKEEP_INVALID_INPUT);
  for (const double gap : {double{NAN}, HUGE_VAL})
    EXPECT_EQ(step(&gap, 1, values.data(), 1), MODELKEEP_INVALID_CELL);
  EXPECT_EQ(step(values.data(), 1, values.data(), 1), MODELKEEP_OK);
  double expected = 0;
  EXPECT_EQ(modelkeep_reservoir_step(plain.reservoir.get(), &values[1], 1, &expected, 1, nullptr),
            MODELKEEP_OK);
  EXPECT_EQ(values[0], expected);
}

TEST(CReservoir, OnlyATrainedNetworkCanBeStepped) {
  EXPECT_EQ(Stepper(through_bytes(weighted_sum())).outcome.code, MODELKEEP_STRUCTURE_MISMATCH);
  EXPECT_EQ(Stepper(open_fixture("rclib/v1/untrained.rclib")).outcome.error,
            "model: the network has no trained readout");
}

TEST(CReservoir, ANetworkThatHasHadNoInputIsStepped) {
  const Record fresh = Esn({Esn::Nvar{.num_lags = 2}}, Esn::Ridge{.include_bias = false}).model().fields();
  Record readout = fresh.at("readout").record();
  readout.set("weights", Tensor(std::vector{1.0, 10.0}, {2, 1}));
  Record fields = fresh;
  fields.set("readout", readout).set("inputs", Tensor(std::vector<std::string>{"level"}));
  const Stepper stepper(through_bytes({"esn", fields}));
  EXPECT_TRUE(
      all_close(stepper.run(2, 1), std::vector{std::sin(1.0), std::sin(1.3) + (10 * std::sin(1.0))}, 1e-12));
}

}  // namespace
}  // namespace modelkeep::testing
