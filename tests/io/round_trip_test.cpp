// What covey writes, it reads back exactly: seeded random values through each of its formats.
#include <bit>
#include <cmath>
#include <random>

#include "image_files.h"
#include "io/checkpoint.h"
#include "io/csv.h"
#include "io/numbers.h"
#include "io/safetensors.h"
#include "io/spec_file.h"
#include "io/table.h"

namespace covey::io {
namespace {

class RoundTrip : public FileTest {
 protected:
  int below(int end) { return static_cast<int>(random_() % end); }

  /// Any bits that make a finite number, or a number of everyday size.
  template <class Real, class Bits>
  Real any_finite() {
    const auto real = std::bit_cast<Real>(static_cast<Bits>(random_()));
    return std::isfinite(real) && below(2) == 0 ? real : static_cast<Real>(below(2001) - 1000) / 8;
  }

  std::string text_from(const std::vector<std::string>& pieces, int most) {
    std::string text;
    for (int i = below(most + 1); i > 0; --i) text += pieces[random_() % pieces.size()];
    return text;
  }

  std::string any_utf8() {
    return text_from({"a",
                      "7",
                      ".",
                      " ",
                      "\"",
                      "'",
                      "\\",
                      "#",
                      "=",
                      "[",
                      "}",
                      ",",
                      "\n",
                      "\r",
                      "\t",
                      "\x7F",
                      std::string(1, '\0'),
                      "é",
                      "\u2028",
                      "🧬",
                      "\U0010FE90"},
                     6);
  }

  std::string any_bytes() {
    return any_utf8() + std::string(below(2), static_cast<char>(random_())) + any_utf8();
  }

  Value any_value(int depth = 0) {
    switch (below(depth < 3 ? 5 : 4)) {
      case 0:
        return below(2) == 0;
      case 1:
        return static_cast<std::int64_t>(random_()) >> below(64);
      case 2:
        return any_finite<double, std::uint64_t>();
      case 3:
        return any_bytes();
      default:
        Value::List list(below(4));
        for (Value& item : list) item = any_value(depth + 1);
        return list;
    }
  }

  Settings any_settings() {
    Settings settings;
    for (int i = below(4); i > 0; --i) settings[any_utf8()] = any_value();
    return settings;
  }

  std::map<std::string, Array, std::less<>> any_tensors() {
    std::map<std::string, Array, std::less<>> tensors;
    for (int i = below(4); i > 0; --i) {
      Array array{.shape = Shape(below(4))};
      for (std::int64_t& size : array.shape) size = below(5);
      array.values.resize(element_count(array.shape));
      for (float& value : array.values) value = any_finite<float, std::uint32_t>();
      tensors[any_utf8()] = array;
    }
    return tensors;
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(RoundTrip, OfAValueThroughAnAssignment) {
  for (int i = 0; i < 300; ++i) {
    const Value value = any_value();
    ASSERT_EQ(parse_assignment("k=" + format_value(value)).second.value, value)
        << format_value(value);
  }
}

TEST_F(RoundTrip, OfASpecWithAnyKeysSamplersAndComments) {
  for (int i = 0; i < 200; ++i) {
    SpecEntries entries;
    std::map<std::string, std::string> comments;
    for (int keys = below(6); keys > 0; --keys) {
      const std::string key =
          text_from({"a", "b.", ".", "model.", "grid", "int", " ", "\xE9", "\""}, 4);
      entries[key] = {.value = any_value()};
      if (below(3) == 0) entries[key] = {Value::List{any_value(), any_value()}, Sampler::grid};
      if (below(2) == 0) comments[key] = any_bytes();
    }
    const std::string text = format_spec(entries, comments);
    SCOPED_TRACE(text);
    const SpecEntries found = parse_spec(text, "s", "/");
    ASSERT_EQ(found.size(), entries.size());
    for (const auto& [key, entry] : entries) {
      ASSERT_TRUE(found.contains(key) && found.at(key).value == entry.value &&
                  found.at(key).sampler == entry.sampler)
          << key;
    }
  }
}

TEST_F(RoundTrip, OfACheckpoint) {
  for (int i = 0; i < 20; ++i) {
    Checkpoint checkpoint{.kind = static_cast<CheckpointKind>(below(3)),
                          .model = any_bytes(),
                          .spec = any_bytes(),
                          .task = any_settings()};
    for (int members = 1 + below(3); members > 0; --members) {
      checkpoint.members.push_back({.id = any_bytes() + std::to_string(members),
                                    .step = below(1 << 30),
                                    .weight = any_finite<double, std::uint64_t>(),
                                    .settings = any_settings(),
                                    .tensors = any_tensors()});
    }
    write_checkpoint(folder / "out", checkpoint);
    ASSERT_EQ(read_checkpoint(folder / "out"), checkpoint) << i;
    const StoredMember& last = checkpoint.members.back();
    ASSERT_THAT(read_checkpoint(folder / "out", last.id).members, ElementsAre(last)) << i;
  }
}

TEST_F(RoundTrip, OfSafetensors) {
  for (int i = 0; i < 20; ++i) {
    const Safetensors content{.tensors = any_tensors(), .metadata = {{any_utf8(), any_utf8()}}};
    write_safetensors(folder / "out", content);
    const Safetensors found = read_safetensors(folder / "out");
    ASSERT_EQ(found.tensors, content.tensors) << i;
    ASSERT_EQ(found.metadata, content.metadata) << i;
  }
}

TEST_F(RoundTrip, OfTextAndNumbersThroughCsv) {
  std::vector<Value::List> rows(300);
  std::string csv;
  for (Value::List& row : rows) {
    // A reader trims its cells and takes no line end in one, and a writer disarms formulas.
    row = {"<" + text_from({"a", " ", "\"", ",", ";", "\t", "#", "=", "é"}, 6) + ">",
           any_finite<double, std::uint64_t>(), below(1 << 30) - (1 << 29)};
    append_csv_row(csv, row);
  }
  LineReader lines(folder.write("out", csv));
  TableReader table(lines);
  for (const Value::List& row : rows) {
    ASSERT_TRUE(table.next());
    ASSERT_EQ(table.cells().size(), 3);
    ASSERT_EQ(table.cells()[0], row[0].text());
    ASSERT_EQ(parse_number(table.cells()[1]), row[1].real());
    ASSERT_EQ(parse_number(table.cells()[2]), row[2].real());
  }
  EXPECT_FALSE(table.next());
}

TEST_F(RoundTrip, OfAnImageOfAnyFormat) {
  for (int i = 0; i < 40; ++i) {
    const ImageFormat format{1 + below(20), 1 + below(20), 1 + below(4), 1 << below(3)};
    Image image{format, std::vector<std::byte>(format.bytes())};
    // With that bit clear in every byte, no float is NaN or infinite.
    const int mask = format.sample_bytes == 4 ? 0xBF : 0xFF;
    for (std::byte& byte : image.samples) byte = static_cast<std::byte>(below(256) & mask);
    const fs::path file = folder / (format.sample_bytes == 4 || below(2) == 0 ? "a.tif" : "a.png");
    write_image(file, image);
    const Image found = read_image(file);
    ASSERT_EQ(found.format, format) << i;
    ASSERT_EQ(found.samples, image.samples) << i;
  }
}

}  // namespace
}  // namespace covey::io
