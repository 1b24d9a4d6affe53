// Real files that are easy to misread: models saved after a failed fit, and KNNs whose labels are Options.

#include "formats/rustyml/from_parameters.h"
#include "formats/rustyml/helpers.h"

namespace modelkeep::testing {
namespace {

Bytes odd_file(const std::string& name) { return read_bytes(fixture_path("rustyml_odd/" + name + ".bin")); }

TEST(RustymlOddFiles, AfterAFailedFitOpenAsUnfittedAndAreKeptExactly) {
  for (const std::string name : {"LDA-too-many-components-0.13", "LDA-too-many-components-0.17",
                                 "DecisionTree-bad-labels-0.13", "DecisionTree-bad-labels-0.17"}) {
    Warnings warnings;
    const Model model = load(odd_file(name), {.work = warnings.work()});
    EXPECT_EQ(origin_of(model, "type"), name.substr(0, name.find('-')));
    EXPECT_TRUE(model.methods().empty());
    EXPECT_TRUE(mentions(warnings.text, "after a fit that failed"));
    EXPECT_EQ(as_rustyml(load(save_to_bytes(model))), odd_file(name));
  }
  EXPECT_EQ(as_rustyml(load(odd_file("LDA-too-many-components-0.13")), "0.17"),
            odd_file("LDA-too-many-components-0.17"));
}

const Tensor& a_row_of_each_class() {
  static const Tensor rows = matrix(2, {0, 1, 4, 0.5, 8, 2});
  return rows;
}

TEST(RustymlOddFiles, WithOptionLabelsThatReadAsControlCharactersAskForTheirType) {
  const Bytes bytes = odd_file("KNN-option-small");
  const Model open = load(bytes);
  EXPECT_TRUE(mentions(error_of([&] { return open.predict(a_row_of_each_class()); }), "--as KNN:TYPE"));
  EXPECT_EQ(as_rustyml(open), bytes);
  for (const Bytes& file : {bytes, save_to_bytes(open)}) {
    const Model typed = load(file, {.type = "KNN:Option<u8>"});
    EXPECT_EQ(typed.predict(a_row_of_each_class()),
              Tensor(std::vector<std::string>{"Some(1)", "None", "Some(7)"}));
    EXPECT_EQ(as_rustyml(load(save_to_bytes(typed))), bytes);
    EXPECT_EQ(load(file, {.type = "KNN:String"}).classes(),
              Tensor(std::vector<std::string>{"\x01", "", "\x07"}));
  }
}

TEST(RustymlOddFiles, WithLabelsOfOneLetterAreTextWithAWarning) {
  Warnings warnings;
  const Model model = load(odd_file("KNN-option-letters"), {.work = warnings.work()});
  EXPECT_EQ(model.classes(), Tensor(std::vector<std::string>{"A", "", "B"}));
  EXPECT_TRUE(mentions(warnings.text, "KNN:Option<u8>"));
}

TEST(RustymlOddFiles, WithWiderOptionLabelsOpenByTheirType) {
  const Bytes bytes = odd_file("KNN-option-wide");
  EXPECT_TRUE(mentions(error_of<CorruptFile>([&] { return load(bytes); }), "KNN:Option<i32>"));
  const Model typed = load(bytes, {.type = "KNN:Option<i64>"});
  EXPECT_EQ(typed.predict(a_row_of_each_class()),
            Tensor(std::vector<std::string>{"Some(-300)", "None", "Some(2)"}));
  EXPECT_EQ(as_rustyml(typed), bytes);
}

}  // namespace
}  // namespace modelkeep::testing
