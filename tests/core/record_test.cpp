#include "modelkeep/record.h"

#include <Eigen/Core>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/record_access.h"
#include "support/checks.h"

namespace modelkeep {
namespace {

TEST(Record, BehavesTheSameWithRoomMadeBeforehand) {
  for (const int count : {0, 3, 17, 200}) {
    Record roomy = RecordAccess::with_room(40);
    Record plain;
    for (Record* record : {&roomy, &plain}) {
      for (int i = 0; i < 2 * count; ++i) record->set(std::to_string(i % count), i);
      EXPECT_EQ(record->contains("2"), count > 0);
      EXPECT_EQ(record->erase("1"), count > 0);
      record->set("1", -1).set("0", -2);
      EXPECT_EQ(record->at("1").integer(), -1);
    }
    EXPECT_TRUE(roomy == plain);
  }
}

using testing::error_of;

std::vector<std::string> names_of(const Record& record) {
  std::vector<std::string> names;
  for (const Field& field : record) names.push_back(field.name);
  return names;
}

TEST(Record, KeepsTheOrderOfFirstSettingThroughReplacingAndErasing) {
  Record record{{"b", 1}, {"a", 2}, {"c", 3}};
  record.set("b", "again");
  EXPECT_TRUE(record.erase("a"));
  EXPECT_FALSE(record.erase("a"));
  EXPECT_EQ(names_of(record), (std::vector<std::string>{"b", "c"}));
  EXPECT_EQ(record.at("b").text(), "again");
}

TEST(Record, FindsEveryFieldOfALargeRecord) {
  Record record;
  for (int i = 0; i < 5000; ++i) record.set(std::to_string(i), i);
  record.erase("17");
  for (int i = 0; i < 5000; ++i) {
    if (i != 17) {
      ASSERT_EQ(record.at(std::to_string(i)).integer(), i);
    }
  }
  EXPECT_FALSE(record.contains("17"));
}

TEST(Record, NamesAMissingFieldAndThoseItHas) {
  const Record record{{"a", 1}, {"b", 2}};
  EXPECT_EQ(error_of<StructureMismatch>([&] { return record.at("c"); }),
            "c: no such field; the record has a and b");
}

TEST(Record, CanBeAssignedAPartOfItself) {
  Record record{{"inner", Record{{"x", 1}}}};
  record = record.at("inner").record();
  EXPECT_EQ(record, (Record{{"x", 1}}));
}

TEST(Value, ComparesNumbersByTheirBits) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_EQ(Value(nan), Value(nan));
  EXPECT_NE(Value(nan), Value(std::bit_cast<double>(std::bit_cast<std::uint64_t>(nan) + 1)));
  EXPECT_NE(Value(0.0), Value(-0.0));
  EXPECT_NE(Value(1), Value(1.0));
}

TEST(Value, ConvertsBetweenIntegerTypesOnlyWhenTheValueFits) {
  EXPECT_EQ(Value(7U).integer(), 7);
  EXPECT_EQ(Value(7).unsigned_integer(), 7U);
  EXPECT_EQ(error_of<StructureMismatch>([] { return Value(-1).unsigned_integer(); }),
            "expected an integer of 0 or more, found -1");
  EXPECT_EQ(error_of<StructureMismatch>([] { return Value(~std::uint64_t{0}).integer(); }),
            "expected an integer below 2^63, found 18446744073709551615");
}

TEST(GetTo, RefusesAnIntegerThatTheTargetCannotHold) {
  const Record record{{"high", 128}, {"low", -128}, {"half", 0.5}};
  std::int8_t narrow = 0;
  std::uint8_t natural = 0;
  record.get_to("low", narrow);
  record.get_to("high", natural);
  EXPECT_EQ(narrow, -128);
  EXPECT_EQ(natural, 128);
  EXPECT_EQ(error_of<StructureMismatch>([&] { record.get_to("high", narrow); }),
            "high: expected i8, found 128");
  EXPECT_EQ(error_of<StructureMismatch>([&] { record.get_to("low", natural); }),
            "low: expected u8, found -128");
  EXPECT_EQ(error_of<StructureMismatch>([&] { record.get_to("half", narrow); }),
            "half: expected i8, found 0.5");
}

TEST(GetTo, ResizesAnEmptyVectorAndChecksAnyOther) {
  Record record;
  record.set("v", std::vector<float>{1, 2, 3})
      .set("flags", std::vector<bool>{true, false})
      .set("names", std::vector<std::string>{"a"});
  std::vector<float> fresh;
  std::vector<bool> flags;
  std::vector<std::string> names;
  record.get_to("v", fresh);
  record.get_to("flags", flags);
  record.get_to("names", names);
  EXPECT_EQ(fresh, (std::vector<float>{1, 2, 3}));
  EXPECT_EQ(flags, (std::vector<bool>{true, false}));
  EXPECT_EQ(names, std::vector<std::string>{"a"});

  std::array<float, 2> pair{8, 9};
  std::vector<double> wider;
  EXPECT_EQ(error_of<ShapeMismatch>([&] { record.get_to("v", pair); }), "v: expected f32 [2], found f32 [3]");
  EXPECT_EQ(error_of<StructureMismatch>([&] { record.get_to("v", wider); }),
            "v: expected f64 [any], found f32 [3]");
  EXPECT_EQ(pair[0], 8);
}

TEST(GetTo, StoresColumnMajorAndStridedMatricesByRow) {
  Eigen::MatrixXd matrix(2, 3);
  matrix << 1, 2, 3, 4, 5, 6;
  Record record;
  record.set("whole", matrix).set("block", matrix.rightCols(2)).set("row", matrix.row(1));
  EXPECT_EQ(record.at("whole").tensor(), Tensor(std::vector<double>{1, 2, 3, 4, 5, 6}, {2, 3}));
  EXPECT_EQ(record.at("block").tensor(), Tensor(std::vector<double>{2, 3, 5, 6}, {2, 2}));

  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> row_major;
  Eigen::VectorXd row;
  record.get_to("whole", row_major);
  record.get_to("row", row);
  record.get_to("block", matrix.leftCols(2));
  EXPECT_EQ(row_major(1, 2), 6);
  EXPECT_EQ(row(2), 6);
  EXPECT_EQ(matrix(1, 0), 5);

  Eigen::MatrixX2d two_columns;
  EXPECT_EQ(error_of<ShapeMismatch>([&] { record.get_to("whole", two_columns); }),
            "whole: expected f64 [any, 2], found f64 [2, 3]");
  EXPECT_THROW(record.get_to("whole", matrix.leftCols(0)), ShapeMismatch);
}

TEST(Tensor, RefusesAShapeThatDoesNotCoverItsValues) {
  EXPECT_EQ(error_of<ShapeMismatch>([] { return Tensor(std::vector<int>{1, 2, 3}, {2, 2}); }),
            "expected 4 values for shape [2, 2], found 3");
  const std::size_t huge = std::size_t{1} << 40U;
  EXPECT_THROW(TensorView(DType::f64, {huge, huge}, nullptr), InvalidInput);
  EXPECT_THROW(TensorView(DType::f64, {0, huge, huge}, nullptr), InvalidInput);
}

TEST(Tensor, OwnsACopyOfAView) {
  std::vector<double> values{1, 2};
  const Tensor copy{TensorView(values)};
  values[0] = 9;
  EXPECT_EQ(copy.values<double>()[0], 1);
  EXPECT_EQ(error_of<StructureMismatch>([&] { return copy.values<float>(); }), "expected f32, found f64 [2]");
}

TEST(Tensor, ReadsSmallFloatsAsTheirStandardsDefineThem) {
  const double infinity = std::numeric_limits<double>::infinity();
  const auto decode = [](DType dtype, auto bits, std::size_t count) {
    return TensorView(dtype, {count}, bits.data()).to_doubles();
  };
  using Halves = std::vector<std::uint16_t>;
  using Octets = std::vector<std::uint8_t>;
  EXPECT_TRUE(
      testing::all_close(decode(DType::f16, Halves{0x3C00, 0xC000, 0x7BFF, 0x0001, 0x7C00, 0x7E00}, 6),
                         std::vector<double>{1, -2, 65504, 0x1p-24, infinity, NAN}, 0));
  EXPECT_TRUE(
      testing::all_close(decode(DType::bf16, Halves{0x3F80, 0xC040}, 2), std::vector<double>{1, -3}, 0));
  EXPECT_TRUE(testing::all_close(decode(DType::f8_e4m3, Octets{0x7E, 0x7F, 0x01}, 3),
                                 std::vector<double>{448, NAN, 0x1p-9}, 0));
  EXPECT_TRUE(testing::all_close(decode(DType::f8_e5m2, Octets{0x7B, 0xFC}, 2),
                                 std::vector<double>{57344, -infinity}, 0));
  EXPECT_TRUE(testing::all_close(decode(DType::f8_e4m3fnuz, Octets{0x7F, 0x80}, 2),
                                 std::vector<double>{240, NAN}, 0));
  EXPECT_TRUE(testing::all_close(decode(DType::f8_e8m0, Octets{127, 130}, 2), std::vector<double>{1, 8}, 0));
  EXPECT_TRUE(testing::all_close(decode(DType::f4, Octets{0x97}, 2), std::vector<double>{6, -0.5}, 0));
}

}  // namespace
}  // namespace modelkeep
