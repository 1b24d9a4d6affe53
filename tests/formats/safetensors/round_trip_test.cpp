#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <numeric>
#include <random>

#include "by_hand.h"
#include "core/dtype.h"
#include "io/json.h"
#include "modelkeep/verify.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

Bytes saved(const Record& record) { return save_to_bytes(Model("record", record)); }

std::vector<std::string> stored_names(const Bytes& file) {
  std::vector<std::string> names;
  const Value header = parse_json(header_of(file));
  for (const Field& field : header.record()) names.push_back(field.name);
  return {names.begin() + 1, names.end()};
}

Tensor counting(std::size_t count) {
  std::vector<std::uint32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return Tensor(std::move(values));
}

Value nested(std::size_t depth, int sort) {
  Value value = 1;
  for (std::size_t i = 0; i < depth; ++i) {
    if (sort == 0) value = Value(List{value});
    if (sort == 1) value = Value(Record{{"x", value}});
    if (sort == 2) value = Value(Tagged("t", value));
  }
  return value;
}

Value random_value(std::mt19937_64& random, int depth) {
  const auto text = [&] {
    std::string letters(random() % 4, ' ');
    for (char& letter : letters) letter = "a.#2\"\\\n\xff"[random() % 8];
    return letters;
  };
  switch (random() % (depth > 0 ? 10 : 7)) {
    case 0: return static_cast<std::int64_t>(random());
    case 1: return random();
    case 2: return std::bit_cast<double>(random());
    case 3: return text();
    case 4: return Bytes(random() % 3, std::byte{7});
    case 5: return counting(random() % 3);
    case 6: return std::vector<std::string>(random() % 3, text());
    case 7: return Tagged(text(), random_value(random, depth - 1));
    case 8: return List{random_value(random, depth - 1), random_value(random, depth - 1)};
    default: break;
  }
  Record record;
  for (auto left = random() % 8; left > 0; --left) record.set(text(), random_value(random, depth - 1));
  return record;
}

TEST(PortableFile, KeepsEveryTypeOfValueToTheBit) {
  const ScratchFolder folder;
  save(varied_record(), folder / "é.safetensors");
  EXPECT_EQ(load(folder / "é.safetensors").fields(), varied_record());
  EXPECT_EQ(load(folder / "é.safetensors", {.map = true}).fields(), varied_record());
  EXPECT_EQ(load(saved({})).fields(), Record());
}

TEST(PortableFile, KeepsRandomRecords) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    const Record record{{"a", random_value(random, 4)}, {"a.", random_value(random, 4)}};
    ASSERT_EQ(load(saved(record)).fields(), record) << round;
    ASSERT_EQ(load(save_to_bytes(Model("record", record), {.version = "2"})).fields(), record) << round;
  }
}

TEST(PortableFile, KeepsEveryBitOfDoubles) {
  std::mt19937_64 random(2);
  List doubles;
  for (int i = 0; i < 20000; ++i) {
    doubles.emplace_back(std::bit_cast<double>(random() >> (i % 4 == 0 ? i % 64 : 0)));
    doubles.emplace_back(static_cast<double>(random()) * (i % 1000));
  }
  EXPECT_TRUE(load(saved({{"x", doubles}})).fields().at("x") == Value(doubles));
}

TEST(PortableFile, KeepsEveryDtypeAligned) {
  const Tensor zeros_and_ones(std::vector<std::uint64_t>(12, 0x0100'0101'0001'0001));
  Record record{{"odd", std::vector<std::uint8_t>{1}}};
  for (int code = 0; code <= static_cast<int>(DType::f4); ++code) {
    const auto dtype = static_cast<DType>(code);
    if (dtype != DType::text)
      record.set(std::string(dtype_name(dtype)), Tensor(TensorView(dtype, {3, 4}, zeros_and_ones.data())));
  }
  const Bytes file = saved(record);
  EXPECT_EQ(load(file).fields(), record);
  EXPECT_EQ((8 + header_of(file).size()) % 64, 0U);
  const Value header = parse_json(header_of(file));
  for (const Field& field : record) {
    const auto offset =
        header.record().at(field.name).record().at("data_offsets").list()[0].unsigned_integer();
    EXPECT_EQ(offset % std::max<std::size_t>(dtype_bits(field.value.tensor().dtype()) / 8, 1), 0U)
        << field.name;
  }
}

TEST(PortableFile, NamesTensorsByPathAndSuffixesCollisions) {
  EXPECT_EQ(stored_names(saved(varied_record())),
            (std::vector<std::string>{"bytes", "scalar", "empty", "mask", "wide", "labels.bytes",
                                      "labels.offsets", "nested.2.0.0", "nested.3.1", "a.b", "a.b#3", "a.b#2",
                                      "", "__metadata__#2", "c3"}));
}

TEST(PortableFile, LeavesAFlatSetsNamesAndMetadataWhereOthersLookForThem) {
  const Record tensors{{"z.weight", counting(2)}, {"tensors", counting(1)}, {"a b/#2", counting(3)}};
  const Model model(
      "tensors",
      {{"tensors", tensors}, {"metadata", Record{{"format", "pt"}, {"modelkeep", "mine"}, {"raw", "\xff"}}}});
  const Bytes file = save_to_bytes(model);
  EXPECT_EQ(stored_names(file), (std::vector<std::string>{"z.weight", "tensors", "a b/#2"}));
  EXPECT_EQ(stored_names(saved(tensors)), stored_names(file));
  EXPECT_EQ(parse_json(header_of(file)).record().at("__metadata__").record().at("format").text(), "pt");
  EXPECT_EQ(load(file).fields(), model.fields());
}

TEST(PortableFile, IsWhatTheSpecificationSaysWhateverTheThreads) {
  const Tensor large = counting(2'500'001);
  const std::string data(text_of(large.bytes()));
  const std::string description =
      R"({"version":1,"kind":"record","fields":[["w",{"tensor":"w"}],["rate",0.5]],"checksums":{"w":")" +
      tensor_checksum(data) + R"("}})";
  std::string rest = R"(},"w":{"dtype":"U32","shape":[2500001],"data_offsets":[0,10000004]}})";
  while (portable(description, rest).size() % 64 != 0) rest += ' ';
  const Model model("record", {{"w", large}, {"rate", 0.5}});
  for (const std::size_t threads : {1U, 2U, 5U}) {
    EXPECT_TRUE(text_of(save_to_bytes(model, {.work = {.threads = threads}})) ==
                portable(description, rest, data));
    EXPECT_TRUE(load_text(portable(description, rest, data), {.work = {.threads = threads}}).fields() ==
                model.fields());
  }
}

TEST(PortableFile, LoadsAsDeepAsItSaves) {
  for (int sort = 0; sort < 3; ++sort) {
    const Record deepest{{"x", nested(256, sort)}};
    EXPECT_TRUE(load(saved(deepest)).fields() == deepest);
    EXPECT_EQ(error_of([&] { return saved({{"x", nested(257, sort)}}); }),
              "values are nested more than 256 deep");
    EXPECT_EQ(error_of<UnsupportedFormat>([&] { return load(saved(deepest), {.limits = {.nesting = 255}}); }),
              "byte 8: header: description: values are nested more than 255 deep");
  }
}

TEST(PortableFile, RefusesToWriteWhatItWouldNotRead) {
  const Record long_names{{std::string(1'000'000, 'n'), List(100'000, counting(0))}};
  EXPECT_NE(
      error_of<UnsupportedFormat>([&] { return saved(long_names); }).find("more than the 100000000 bytes"),
      std::string::npos);
  const std::uint8_t two = 2;
  EXPECT_EQ(
      error_of<InvalidInput>([&] { return saved({{"m", Tensor(TensorView(DType::boolean, {1}, &two))}}); }),
      "m: expected every bool to be 0 or 1");
  EXPECT_EQ(error_of<UnsupportedFormat>([] { return save_to_bytes(Model("record", {}), {.version = "3"}); }),
            "version: expected 1 or 2, found \"3\"");
}

TEST(PortableFile, ReportsProgressAndCanBeCancelled) {
  const ScratchFolder folder;
  const Record record{{"w", counting(6'000'000)}};
  std::vector<double> shares;
  const WorkOptions work{.on_progress = [&](std::uint64_t done, std::uint64_t total) {
    shares.push_back(static_cast<double>(done) / static_cast<double>(total));
  }};
  const auto rose_to_the_end = [&] {
    const auto seen = std::exchange(shares, {});
    return seen.size() > 1 && std::ranges::is_sorted(seen) && seen.back() == 1;
  };
  save(record, folder / "a.safetensors", {.durable = false, .work = work});
  EXPECT_TRUE(rose_to_the_end());
  (void)load(folder / "a.safetensors", {.work = {.threads = 1, .on_progress = work.on_progress}});
  EXPECT_TRUE(rose_to_the_end());

  const WorkOptions stop{.should_stop = [] { return true; }};
  EXPECT_THROW(save(record, folder / "b.safetensors", {.work = stop}), Cancelled);
  EXPECT_THROW((void)load(folder / "a.safetensors", {.work = stop}), Cancelled);
  EXPECT_EQ(folder.names(), std::vector<std::string>{"a.safetensors"});
}

TEST(PortableFile, AMappedModelCanBeSavedOntoItsOwnFile) {
  const ScratchFolder folder;
  const auto path = folder / "a.safetensors";
  save(Record{{"w", counting(100'000)}}, path);
  const Model mapped = load(path, {.map = true});
  std::string mappings;
  std::getline(std::ifstream("/proc/self/maps"), mappings, '\0');
  EXPECT_NE(mappings.find(path.string()), std::string::npos);
  save(Record(mapped.fields()).set("more", 1), path);
  EXPECT_TRUE(mapped.fields().at("w").tensor() == counting(100'000));
  EXPECT_TRUE(load(path).fields().at("w").tensor() == counting(100'000));
}

TEST(PlainFile, OpensUnalignedAndOutOfOrder) {
  const double value = 2.5;
  const ScratchFolder folder;
  const auto path = folder / "plain";
  write_text(
      path,
      container(
          R"({"d":{"dtype":"F64","shape":[],"data_offsets":[1,9],"note":1},"__metadata__":{"k":"v"},)"
          R"("e":{"dtype":"I32","shape":[0],"data_offsets":[1,1]},"b":{"shape":[1],"dtype":"U8","data_offsets":[0,1]}})",
          "\x07" + std::string(reinterpret_cast<const char*>(&value), 8)));
  const Record expected{{"tensors", Record{{"d", Tensor(std::vector{2.5}, {})},
                                           {"e", std::vector<int>{}},
                                           {"b", std::vector<std::uint8_t>{7}}}},
                        {"metadata", Record{{"k", "v"}}}};
  for (const bool map : {false, true}) {
    const Model model = load(path, {.map = map});
    EXPECT_EQ(model.kind(), "tensors");
    EXPECT_EQ(model.fields(), expected);
    EXPECT_EQ(
        reinterpret_cast<std::uintptr_t>(model.fields().at("tensors").record().at("d").tensor().data()) % 8,
        0U);
  }
  EXPECT_FALSE(verify(path).checksummed);
  EXPECT_EQ(load_text(container("{}")).fields(), (Record{{"tensors", Record()}}));
  EXPECT_EQ(load_text(container(R"( { "__metadata__": null })")).fields(), (Record{{"tensors", Record()}}));
}

TEST(OneTensor, IsReadAndCheckedWithoutTheRest) {
  const ScratchFolder folder;
  const auto path = folder / "a.safetensors";
  const Tensor labels(std::vector<std::string>{"x", "yz"});
  Bytes file = saved({{"layers", List{Record{{"w", counting(4)}}}},
                      {"labels", labels},
                      {"last", std::vector<std::int8_t>{1}}});
  file.back() ^= std::byte{1};
  write_bytes(path, file);
  EXPECT_EQ(load_tensor(path, "layers.0.w"), counting(4));
  EXPECT_EQ(load_tensor(path, "layers.0.w", {.map = true}), counting(4));
  EXPECT_EQ(load_tensor(path, "labels"), labels);
  EXPECT_NE(error_of<CorruptFile>([&] { return load_tensor(path, "last"); }).find("tensor \"last\": damaged"),
            std::string::npos);
  EXPECT_EQ(error_of<StructureMismatch>([&] { return load_tensor(path, "w"); }),
            path.string() + R"(: w: no such tensor; the file has "layers.0.w", "labels" and "last")");
}

TEST(PortableFile, IsNeverReplacedByAnExport) {
  const ScratchFolder folder;
  const Record state{{"epoch", 2}};
  save(state, folder / "a.safetensors", {.durable = false});
  EXPECT_THROW(save(state, folder / "a.safetensors", {.format = "json"}), InvalidInput);
  EXPECT_THROW(save(state, folder / "a.BIN", {.format = "csv"}), InvalidInput);
  EXPECT_EQ(load(folder / "a.safetensors").fields(), state);
  save(state, folder / "a.txt", {.format = "csv", .durable = false});
  EXPECT_EQ(read_text(folder / "a.txt"), "term,value\nkind,record\nepoch,2\n");
}

}  // namespace
}  // namespace modelkeep::testing
