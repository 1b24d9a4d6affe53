#include "core/saved_state.h"

#include <algorithm>

#include "modelkeep/model.h"
#include "modelkeep/state.h"
#include "support/checks.h"

namespace modelkeep::saved_state {
namespace {

using testing::error_of;

Tensor three_from(float first) { return Tensor(std::vector<float>{first, first + 1, first + 2}); }
Value tie_along(List route) { return Tagged("modelkeep.tied", std::move(route)); }
Value ordered(Value content) { return Tagged("python.ordered", std::move(content)); }

TEST(Ties, LeadFromEachRepeatToTheFirstPlaceAndBack) {
  const Tensor shared = three_from(1);
  const Record state{{"model", ordered(Record{{"a.w", Tagged("torch.parameter", shared)}, {"b.w", shared}})},
                     {"list", List{1, List{shared}}}};
  const Record tied{
      {"model", ordered(Record{{"a.w", Tagged("torch.parameter", shared)}, {"b.w", tie_along({0, "a.w"})}})},
      {"list", List{1, List{tie_along({2, "model", "a.w"})}}}};
  EXPECT_EQ(tie_tensors(state), tied);
  EXPECT_EQ(tie_tensors(tied), tied);
  EXPECT_EQ(untie_tensors(tied), state);
  EXPECT_EQ(untie_tensors(tied).at("list").list()[1].list()[0].tensor().data(), shared.data());
}

TEST(Ties, LeaveEqualOverlappingAndEmptyTensorsAlone) {
  const Tensor whole = three_from(1);
  const Tensor empty(std::vector<float>{});
  const Record state{{"whole", whole},
                     {"equal", three_from(1)},
                     {"column", whole.reshaped({3, 1})},
                     {"start", Tensor(DType::f32, {2}, whole.data(), nullptr)},
                     {"bits", Tensor(DType::u32, {3}, whole.data(), nullptr)},
                     {"empty", List{empty, empty}}};
  EXPECT_EQ(tie_tensors(state), state);
}

TEST(Ties, StayRightInsideAnotherRecordAndWhenTheirTargetBecomesATie) {
  const Tensor shared = three_from(1);
  const Record inner = tie_tensors({{"a", shared}, {"b", shared}});
  const Record outer = tie_tensors({{"a", three_from(7)}, {"earlier", shared}, {"inner", inner}});
  EXPECT_EQ(untie_tensors(outer).at("inner").record().at("b"), Value(shared));
}

TEST(Ties, AModelRefusesOneThatNamesNoTensor) {
  const std::vector<Value> routes = {
      Value("w"),      List{},          List{1},         List{2, "w"},        List{-1, "w"},
      List{1, "gone"}, List{1, "w", 0}, List{1, "list"}, List{0, 0},          List{0, 1},
      List{0, "w"},    List{1, 0},      List{"up", "w"}, List{1, "list", -1}, List{1, "text"}};
  for (const Value& route : routes) {
    const Record state{{"w", three_from(1)},
                       {"text", std::vector<std::string>{"a"}},
                       {"list", List{Tagged("modelkeep.tied", route)}}};
    EXPECT_EQ(error_of<InvalidInput>([&] { (void)Model("record", state); }),
              "list.0: this is tied to a tensor that is not there");
  }
}

TEST(CopyTensors, OwnsEqualValuesAndCopiesSharedDataOnce) {
  std::vector<std::uint8_t> large((std::size_t{5} << 20U) + 3);
  for (std::size_t i = 0; i < large.size(); ++i) large[i] = static_cast<std::uint8_t>(i % 251);
  const Tensor borrowed(DType::u8, {large.size()}, large.data(), nullptr);
  const auto state_with = [](const Tensor& tensor) {
    return Record{{"small", three_from(1)},
                  {"large", tensor},
                  {"rest", List{Tagged("t", tensor), Tensor(), three_from(4), 5}},
                  {"text", std::vector<std::string>{"a"}}};
  };
  const Record expected = state_with(Tensor(large));
  const Record copy = copy_tensors(state_with(borrowed), {.threads = 2});
  std::ranges::fill(large, 0);
  EXPECT_EQ(copy, expected);
  EXPECT_EQ(copy.at("large").tensor().data(), copy.at("rest").list()[0].tagged().value().tensor().data());
}

TEST(SavedState, AttributesAbbreviateVersionsAndTakeAFreeName) {
  const Value metadata = ordered(Record{{"", Record{{"version", 1}}}, {"norm", Record{{"other", 2}}}});
  Record state{{"__attributes__", 1}};
  EXPECT_FALSE(holds_torch_tensors(state));
  set_attributes(state, {.torch_arrays = true, .ordered = true, .metadata = &metadata});
  const Record modules{{"", 1}, {"norm", Record{{"other", 2}}}};
  EXPECT_EQ(state.at("__attributes___"),
            Value(Tagged("python.attributes",
                         Record{{"arrays", "torch"}, {"ordered", true}, {"modules", modules}})));
  EXPECT_TRUE(holds_torch_tensors(state));
  EXPECT_EQ(plain_fields(state), (Record{{"__attributes__", 1}}));
  EXPECT_EQ(shown_fields(state).at("__attributes___").tagged().value().record().at("modules"), Value(2));
}

TEST(SavedState, PlainFieldsAreTheSameForOldAndNewFormsOfADict) {
  const Tensor weight = three_from(1);
  const Record old_form{{"model", Tagged("ordered_dict", List{List{"a", weight}, List{"b", weight}})},
                        {"state", Tagged("dict", List{Value(List{7, 0.5})})}};
  const Value state = Tagged("python.int_keys", Record{{"7", 0.5}});
  const Record new_form{
      {"model", ordered(Record{{"a", Tagged("torch.parameter", weight)}, {"b", tie_along({0, "a"})}})},
      {"state", state}};
  const Record plain{{"model", Record{{"a", weight}, {"b", weight}}}, {"state", state}};
  EXPECT_EQ(plain_fields(old_form), plain);
  EXPECT_EQ(plain_fields(new_form), plain);
}

TEST(SavedState, FindsATensorByItsPathItsTieOrItsOldName) {
  const Value first = three_from(1);
  const Value second = three_from(4);
  const Record state{{"model", ordered(Record{{"a.w", first}, {"b.w", tie_along({0, "a.w"})}})},
                     {"state", Tagged("python.int_keys", Record{{"7", Record{{"mean", second}}}})}};
  for (const char* name : {"model.a.w", "model.b.w", "model.0.1", "model.1.1"})
    EXPECT_EQ(*find_tensor(state, name), first) << name;
  for (const char* name : {"state.7.mean", "state.0.1.mean"})
    EXPECT_EQ(*find_tensor(state, name), second) << name;
  for (const char* name : {"", "model", "model.a", "model.a.w.", "model.2.1", "model.0", "state.7.1.mean"})
    EXPECT_EQ(find_tensor(state, name), nullptr) << name;
  EXPECT_EQ(shown_fields(state).at("model").tagged().value().record().at("b.w"),
            Value(Tagged("tied", "model.a.w")));
}

}  // namespace
}  // namespace modelkeep::saved_state
