#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "by_hand.h"
#include "io/file_system.h"
#include "io/json.h"
#include "modelkeep/verify.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

/// What an error about the byte at `offset` must name.
class Owners {
 public:
  explicit Owners(const Bytes& file) : fields_(8 + header_of(file).size(), "header") {
    const std::size_t start = fields_.size();
    fields_.resize(file.size());
    const Value header = parse_json(header_of(file));
    for (const Field& entry : header.record()) {
      if (entry.name == "__metadata__") continue;
      const List& range = entry.value.record().at("data_offsets").list();
      for (auto at = range[0].unsigned_integer(); at < range[1].unsigned_integer(); ++at) {
        fields_[start + at] = "tensor \"" + entry.name + '"';
      }
    }
  }
  const std::string& operator[](std::size_t offset) const { return fields_[offset]; }

 private:
  std::vector<std::string> fields_;
};

template <class Action>
std::string blamed(const Action& action) {
  try {
    (void)action();
  } catch (const CorruptFile& error) {
    return error.place().field;
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing";
}

TEST(Damage, EveryBitFlipIsRefusedByName) {
  Bytes file = save_to_bytes(Model("record", varied_record()));
  const Owners owners(file);
  for (std::size_t bit = 0; bit < 8 * file.size(); ++bit) {
    file[bit / 8] ^= std::byte{1} << (bit % 8);
    ASSERT_EQ(blamed([&] { return load(file); }), owners[bit / 8]) << "bit " << bit;
    file[bit / 8] ^= std::byte{1} << (bit % 8);
  }
}

TEST(Damage, EveryBitFlipIsFoundWhenMappedOrStreamed) {
  const ScratchFolder folder;
  const auto path = folder / "a.safetensors";
  const Record tensors{{"w", std::vector{1.0, 2.0}}, {"b", std::vector<bool>{true}}};
  save(Model("tensors", {{"tensors", tensors}, {"metadata", Record{{"k", "v"}}}}), path);
  const Bytes file = read_bytes(path);
  const Owners owners(file);
  const Descriptor handle(::open(path.c_str(), O_WRONLY));
  const auto put = [&](std::size_t offset, std::byte byte) {
    ASSERT_EQ(::pwrite(handle.get(), &byte, 1, static_cast<off_t>(offset)), 1);
  };
  for (std::size_t bit = 0; bit < 8 * file.size(); ++bit) {
    put(bit / 8, file[bit / 8] ^ (std::byte{1} << (bit % 8)));
    ASSERT_EQ(blamed([&] { return load(path, {.map = true}); }), owners[bit / 8]) << "bit " << bit;
    ASSERT_EQ(blamed([&] { return verify(path); }), owners[bit / 8]) << "bit " << bit;
    put(bit / 8, file[bit / 8]);
  }
  EXPECT_TRUE(verify(path).checksummed);
}

TEST(Damage, EveryTruncationIsRefusedByName) {
  const ScratchFolder folder;
  const auto path = folder / "a.safetensors";
  save(varied_record(), path);
  const Bytes file = read_bytes(path);
  const Owners owners(file);
  for (std::size_t size = file.size() - 1; size > 0; --size) {
    std::filesystem::resize_file(path, size);
    ASSERT_EQ(blamed([&] { return load(path); }), owners[size]) << size;
    ASSERT_EQ(blamed([&] { return verify(path); }), owners[size]) << size;
    ASSERT_NE(blamed([&] { return load(std::span(file).first(size)); }), "nothing") << size;
  }
}

TEST(Damage, IsFoundInEveryChunkAndInTheirOrder) {
  constexpr std::size_t chunk = 1U << 20U;
  std::vector<std::uint8_t> values((5 * chunk) + 3);
  for (std::size_t i = 0; i < values.size(); i += chunk) values[i] = static_cast<std::uint8_t>(i / chunk);
  Bytes file = save_to_bytes(Model("record", {{"w", Tensor(values)}}));
  std::byte* data = file.data() + file.size() - values.size();
  for (std::size_t at = 2; at < values.size(); at += chunk) {
    data[at] ^= std::byte{4};
    EXPECT_EQ(blamed([&] { return load(file); }), "tensor \"w\"");
    data[at] ^= std::byte{4};
  }
  std::swap(data[0], data[chunk]);
  EXPECT_EQ(blamed([&] { return load(file); }), "tensor \"w\"");
}

struct Refusal {
  std::string file;
  std::string message;
};

template <class Expected>
void expect_refusals(const std::vector<Refusal>& refusals) {
  const ScratchFolder folder;
  for (const auto& [file, message] : refusals) {
    write_text(folder / "f", file);
    for (const std::string& found : {error_of<Expected>([&] { return load(folder / "f"); }),
                                     error_of<Expected>([&] { return verify(folder / "f"); })}) {
      EXPECT_TRUE(found.starts_with((folder / "f").string())) << found;
      EXPECT_NE(found.find(message), std::string::npos) << found << "\nlacks: " << message;
    }
  }
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& range) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + range +
         "}";
}

TEST(Container, RefusesEachBrokenRule) {
  const std::string first = "{" + entry("a", "U8", "[2]", "[0,2]");
  const auto only = [](const std::string& member, const std::string& data = "") {
    return container("{" + member + "}", data);
  };
  expect_refusals<CorruptFile>({
      {container(first + "}", "abc"), "expected the end of the file, found 1 more byte"},
      {container(first + "}", "a"), R"(tensor "a": the file is cut off: expected 2 bytes, found 1)"},
      {container(first + "," + entry("b", "U8", "[1]", "[3,4]") + "}", "abcd"),
       "a gap: expected its data at 2, found 3"},
      {container(first + "," + entry("b", "U8", "[2]", "[1,3]") + "}", "abc"),
       "an overlap: expected its data at 2, found 1"},
      {container(first + "," + entry("\\u0061", "U8", "[0]", "[2,2]") + "}", "ab"),
       R"(tensor "a": the name appears twice)"},
      {container(first), "header: not a JSON object"},
      {only("\"\xff\":1"), "header: not a JSON object"},
      {only("\"a\":" + std::string(100'000, '[') + std::string(100'000, ']')), "too deep"},
      {only(entry("a", "F32", "[2]", "[0,4]"), "abcd"), "expected 8 bytes for F32 [2], found 4"},
      {only(entry("a", "F32", "[4294967296,4294967296]", "[0,0]")), "is too large"},
      {only(entry("a", "U8", "[1000000000000]", "[0,1000000000000]")), "the file is cut off"},
      {only(entry("a", "F4", "[3]", "[0,2]"), "ab"), "ends inside a byte"},
      {only(entry("a", "U8", "[-1]", "[0,0]")), "expected shape to be a list of at most 64 counts"},
      {only(entry("a", "U8", "[1.0]", "[0,1]"), "a"), "expected shape"},
      {only(entry("a", "U8", "[0]", "[1,0]")), "expected data_offsets"},
      {only(entry("a", "U8", "[0]", "[0]")), "expected data_offsets"},
      {only(entry("a", "U8", R"([0],"shape":[0])", "[0,0]")), "a key appears twice"},
      {only(entry("a", "BOOL", "[1]", "[0,1]"), "\x02"), "expected every bool to be 0 or 1"},
      {only(R"("a":[])"), "expected an object"},
      {only(R"("a":{})"), "expected dtype"},
      {only(R"("__metadata__":{"k":1})"), R"(expected the metadata entry "k" to be text)"},
      {only(R"("__metadata__":{"k":"","k":""})"), "appears twice"},
      {only(R"("__metadata__":{},"__metadata__":{})"), "__metadata__ appears twice"},
      {only(R"("__metadata__":{"modelkeep":"{}"})"), "another program rewrote it"},
      {only(R"("__metadata__":{"k":"","modelkeep.checksum":""})"), "another program rewrote it"},
      {only(R"("__metadata__":{"modelkeep.checksum":")"), "it ends inside its checksum"},
  });
  expect_refusals<UnsupportedFormat>({{only(entry("a", "F128", "[0]", "[0,0]")), R"(unknown dtype "F128")"}});
}

std::string with_fields(const std::string& fields, const std::string& kind = "record") {
  return portable(R"({"version":1,"kind":")" + kind + R"(","fields":)" + fields + R"(,"checksums":{}})");
}

/// A file with the arrays "b", two characters, and "o", the given two offsets.
std::string with_arrays(const std::string& fields, std::uint64_t start = 0, std::uint64_t end = 2) {
  const std::vector<std::uint64_t> range = {start, end};
  const std::string offsets(text_of(std::as_bytes(std::span(range))));
  return portable(R"({"version":1,"kind":"record","fields":)" + fields + R"(,"checksums":{"o":")" +
                      tensor_checksum(offsets) + R"(","b":")" + tensor_checksum("hi") + R"("}})",
                  "}," + entry("o", "U64", "[2]", "[0,16]") + "," + entry("b", "U8", "[2]", "[16,18]") + "}",
                  offsets + "hi");
}

TEST(Description, RefusesEachBrokenRule) {
  const std::string text = R"([["t",{"text_tensor":[[1],"b","o"]}]])";
  ASSERT_EQ(load_text(with_arrays(text)).fields(), (Record{{"t", std::vector<std::string>{"hi"}}}));
  const std::string start = R"({"version":1,"kind":"record","fields":[],)";
  expect_refusals<CorruptFile>({
      {portable("{"), "description: not JSON"},
      {portable("{}"), "expected a version"},
      {portable(start + R"("kind":"record","checksums":{}})"), R"("kind" appears twice)"},
      {portable(start + R"("checksums":{"x":"0000000000000000"}})"), R"(a stray checksum for "x")"},
      {portable(start + R"("checksums":{}})", "}," + entry("a", "U8", "[0]", "[0,0]") + "}"),
       "expected 1 checksum, found 0"},
      {portable(start + R"("checksums":{}})", R"(,"k":"v"}})"), R"(no field holds the metadata entry "k")"},
      {portable(start + R"("checkpoint":{"step":-1},"checksums":{}})"), "expected step to be a count"},
      {with_fields(R"([["a",1],["a",1]])"), R"(the field "a" appears twice)"},
      {with_fields(R"([["a"]])"), "expected a name and a value"},
      {with_fields(R"([[1,1]])"), "expected a name"},
      {with_fields(R"([["a",{}]])"), "expected an object with one key"},
      {with_fields(R"([["a",9223372036854775808]])"), "expected an integer to fit 64 signed bits"},
      {with_fields(R"([["a",{"f64":"7ff"}]])"), "expected the bits of a double"},
      {with_fields(R"([["a",{"hex":"f"}]])"), "expected hex digits"},
      {with_fields(R"([["a",{"metadata":"k"}]])"), "missing or used twice"},
      {with_fields(R"([["tensors",1]])", "tensors"), "tensors: expected"},
      {with_arrays(R"([["a",{"tensor":"b"}]])"), R"(no field holds the tensor "o")"},
      {with_arrays(R"([["a",{"bytes":"b"}],["c",{"bytes":"b"}]])"),
       R"(the tensor "b" is missing or used twice)"},
      {with_arrays(R"([["a",{"bytes":"o"}]])"), "expected a vector of u8, found u64 [2]"},
      {with_arrays(text, 0, 3), "to rise from 0 to 2"},
      {with_arrays(text, 1, 2), "to rise from 0 to 2"},
      {with_arrays(R"([["t",{"text_tensor":[[1000000000000],"b","o"]}]])"), "to rise from 0 to 2"},
  });
  expect_refusals<UnsupportedFormat>({
      {portable(R"({"version":3,"novel":1})"),
       "the file is of version 3, and this release reads versions 1 and 2"},
      {portable(start + R"("novel":1,"checksums":{}})"), R"(unknown key "novel")"},
      {with_fields(R"([["a",{"decimal":"1"}]])"), R"(unknown type of value "decimal")"},
      {with_fields("[]", "oracle"), "oracle"},
      {with_fields(R"([["a",)" + std::string(257, '[') + std::string(257, ']') + "]]"),
       "nested more than 256 deep"},
  });
}

TEST(Container, RefusesAHeaderOverTheLimitWithoutReadingIt) {
  const ScratchFolder folder;
  const std::uint64_t length = 100'000'001;
  write_text(folder / "f", std::string(reinterpret_cast<const char*>(&length), 8) + "{\"");
  std::filesystem::resize_file(folder / "f", 8 + length);
  EXPECT_TRUE(error_of<UnsupportedFormat>([&] {
                return load(folder / "f", {.limits = {.header_bytes = 2 * length}});
              }).ends_with("byte 0: header: expected at most 100000000 bytes, found 100000001"));
  EXPECT_EQ(error_of<UnsupportedFormat>(
                [&] { return load_text(container("{}  "), {.limits = {.header_bytes = 3}}); }),
            "byte 0: header: expected at most 3 bytes, found 4");
}

}  // namespace
}  // namespace modelkeep::testing
