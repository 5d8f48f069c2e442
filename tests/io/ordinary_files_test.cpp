// Every reader gives the clean file's values for the forms in which people save it.
#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "boxes_fixture.h"
#include "io/descriptor.h"
#include "io/spec_file.h"

namespace covey::io {
namespace {

using Forms = std::map<std::string, std::string>;

std::string with_each(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = text.find(old); at != std::string::npos;
       at = text.find(old, at + fresh.size())) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

/// Of a text whose only letter beyond ASCII is é.
Forms saved_forms(const std::string& text) {
  const std::string windows = with_each(with_each(text, "é", "\xE9"), "\n", "\r\n");
  std::string wide = "\xFF\xFE";
  for (const char letter : windows) wide += {letter, '\0'};
  return {{"clean", text},
          {"byte-order mark", "\uFEFF" + text},
          {"Windows-1252 and CRLF", windows},
          {"UTF-16", wide},
          {"old Mac line ends", with_each(text, "\n", "\r")},
          {"empty lines", with_each(text, "\n", "\n\n")},
          {"no last line end", text.substr(0, text.size() - 1)},
          {"gzip", gzip(text)}};
}

/// Of CSV with a header, whose only points are decimal ones or those of ".png" and "._".
Forms table_forms(const std::string& csv) {
  const auto with_commas = [](const std::string& text) {
    return with_each(with_each(with_each(text, ".", ","), ",png", ".png"), ",_", "._");
  };
  std::string quoted = '"' + with_each(with_each(csv, ",", "\",\""), "\n", "\"\n\"");
  quoted.pop_back();
  const std::size_t header = csv.find('\n') + 1;
  std::string capitals = csv;
  for (char& letter : std::span(capitals).first(header)) {
    if (letter >= 'a' && letter <= 'z') letter += 'A' - 'a';
  }
  Forms forms = saved_forms(csv);
  forms.insert({{"tabs", with_each(csv, ",", "\t")},
                {"spaces", with_each(csv, ",", "  ")},
                {"spaces and decimal commas", with_commas(with_each(csv, ",", " "))},
                {"semicolons and decimal commas", with_commas(with_each(csv, ",", ";"))},
                {"Excel's hint", "sep=;\n" + with_each(csv, ",", ";")},
                {"quotes", quoted},
                {"spaces after commas", with_each(csv, ",", ", ")},
                {"an empty column and row", with_each(csv, "\n", ",\n") + ",,\n"},
                {"a title", "Survey of May\n\n" + csv},
                {"export details", "Exported by,ann\nFrom,the lab\n\n" + csv},
                {"a fence", "```csv\n" + csv + "```\n"},
                {"no header", csv.substr(header)},
                {"a header in capitals", capitals},
                {"a repeated header", csv + csv.substr(0, header)},
                {"accents from a Mac", with_each(csv, "é", "e\u0301")}});
  return forms;
}

/// While it lives, standard input is the file.
class InputFrom {
 public:
  explicit InputFrom(const fs::path& file) { dup2(open_for_reading(file).number(), STDIN_FILENO); }
  ~InputFrom() { dup2(saved_.number(), STDIN_FILENO); }
  InputFrom(const InputFrom&) = delete;
  InputFrom& operator=(const InputFrom&) = delete;

 private:
  Descriptor saved_{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
};

class OrdinaryFiles : public BoxSets {
 protected:
  NumberTable numbers(std::string_view text) {
    folder.write("in", text);
    point_at({"in"});
    return read_numbers({.set = request.set}, services);
  }

  std::string refused_numbers(std::string_view text) {
    return short_refusal([&] { numbers(text); });
  }

  /// The set, whose one picture has a Mac's spelling, gives the same box for each form of the file.
  void expect_the_box(const std::string& file, const Forms& forms) {
    add_pictures({"set/images/e\u0301.png"});
    for (const char* litter : {"images/._e\u0301.png", "images/Thumbs.db", "labels/._a.txt",
                               "labels/._a.xml", "labels/.DS_Store", "._a.json", "._a.csv"}) {
      folder.write(std::string("set/") + litter, std::string(9, '\0'));
    }
    for (const auto& [form, text] : forms) {
      SCOPED_TRACE(form);
      folder.write("set/" + file, text);
      const BoxSet set = read("set");
      EXPECT_THAT(set.files, ElementsAre(folder / "set/images/e\u0301.png"));
      EXPECT_THAT(set.classes, ElementsAre("café"));
      EXPECT_THAT(set.boxes, ElementsAre(ElementsAre(TrueBox{{4, 2, 12.5, 6}})));
    }
  }

  static constexpr const char* kYoloLine = "0 0.4125 0.4 0.425 0.4\n";
};

TEST_F(OrdinaryFiles, ATableOfNumbers) {
  for (const auto& [form, text] :
       table_forms("a,b,kind\n1.5,-2.25,café\n1200,0.5,tea\n3,4,café\n")) {
    SCOPED_TRACE(form);
    const NumberTable table = numbers(text);
    EXPECT_THAT(table.inputs.values, ElementsAre(1.5, -2.25, 1200, 0.5, 3, 4));
    EXPECT_THAT(table.targets.classes, ElementsAre("café", "tea"));
    EXPECT_THAT(table.targets.values, ElementsAre(0, 1, 0));
    EXPECT_EQ(said.find("warning") != std::string::npos, form == "Windows-1252 and CRLF");
  }
}

TEST_F(OrdinaryFiles, AListOfImages) {
  folder.write("e\u0301te\u0301/a.png", flat_png(1));
  folder.write("b\xE9.png", flat_png(2));
  for (const auto& [form, text] :
       table_forms("path,label\nété/a.png,café\nété/._a.png,café\nbé.png,tea\n")) {
    SCOPED_TRACE(form);
    folder.write("list", text);
    const ImageSet set = images({"list"});
    EXPECT_THAT(grays_of(set), ElementsAre(1, 2));
    EXPECT_THAT(set.targets.classes, ElementsAre("café", "tea"));
    EXPECT_THAT(set.targets.values, ElementsAre(0, 1));
  }
}

TEST_F(OrdinaryFiles, FoldersFromAMacAndTheLitterOfAShellPattern) {
  folder.write("one/e\u0301/a.png", flat_png(1));
  folder.write("one/f/b.png", flat_png(2));
  folder.write("two/é/c.png", flat_png(3));
  folder.write("Thumbs.db", std::string(9, '\0'));
  const ImageSet set = images({"one", "Thumbs.db", "two"});
  EXPECT_THAT(set.targets.classes, ElementsAre("f", "é"));
  EXPECT_THAT(set.targets.values, ElementsAre(1, 0, 1));
}

TEST_F(OrdinaryFiles, CifarsClassNames) {
  folder.write("data_batch_1.bin", '\1' + std::string(3072, 'x'));
  for (const auto& [form, text] : saved_forms("café\nbig dog\n")) {
    folder.write("batches.meta.txt", text);
    EXPECT_THAT(images({"data_batch_1.bin"}).targets.classes, ElementsAre("café", "big dog"))
        << form;
  }
}

TEST_F(OrdinaryFiles, ASpec) {
  for (const auto& [form, text] : saved_forms("seed = 7\n[data]\ntrain = \"café au lait.fa\"\n")) {
    const SpecEntries entries = read_spec(folder.write("spec.toml", text));
    EXPECT_EQ(entries.at("seed").value.integer(), 7) << form;
    EXPECT_EQ(entries.at("data.train").value.text(), "café au lait.fa") << form;
  }
}

TEST_F(OrdinaryFiles, ATableOfBoxes) {
  expect_the_box("boxes.csv",
                 table_forms("image,class,xmin,ymin,xmax,ymax\né.png,café,4,2,12.5,6\n"));
}

TEST_F(OrdinaryFiles, YoloLabels) {
  folder.write("set/classes.txt", "café\n");
  Forms forms = saved_forms(kYoloLine);
  forms.insert({{"commas", with_each(kYoloLine, " ", ",")},
                {"decimal commas", with_each(kYoloLine, ".", ",")},
                {"tabs and spaces", "0\t0.4125 0.4 0.425 0.4 # checked\n"}});
  expect_the_box("labels/é.txt", forms);
}

TEST_F(OrdinaryFiles, YoloClassNames) {
  folder.write("set/labels/é.txt", kYoloLine);
  Forms forms = saved_forms("café\n");
  forms["a comment and quotes"] = "# the classes\n\"cafe\u0301\"\n";
  expect_the_box("classes.txt", forms);
  fs::remove(folder / "set/classes.txt");
  expect_the_box("data.yaml", saved_forms("train: images\nnames:\n  - café\n"));
}

TEST_F(OrdinaryFiles, VocFilesAndLists) {
  const std::string xml = "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\n" +
                          with_each(voc_file(voc_object("café", 5, 3, 12, 6)), "12", "12,5");
  expect_the_box("labels/é.xml", saved_forms(xml));
  expect_the_box("ImageSets/Main/train.txt", saved_forms("._é\né\nThumbs\n"));
}

TEST_F(OrdinaryFiles, Coco) {
  const std::string json =
      with_each(with_each(cat_as_coco("é.png"), "\"cat\"", "\"café\""), "8,", "8.5,\n") + '\n';
  expect_the_box("boxes.json", saved_forms(json));
}

TEST_F(OrdinaryFiles, ADashIsStandardInput) {
  add_pictures({"a.png"});
  const std::string picture = folder / "a.png";
  request.set.paths = wanted.set.paths = {"-"};
  for (const std::string& text :
       {cat_as_coco(picture), "image,class,x1,y1,x2,y2\n" + picture + ",cat,4,2,12,6\n"}) {
    const InputFrom input(folder.write("in", gzip(text)));
    EXPECT_THAT(read_boxes(wanted, services).boxes,
                ElementsAre(ElementsAre(TrueBox{{4, 2, 12, 6}})));
  }
  {
    const InputFrom input(folder.write("in", fs::relative(picture).string() + ",cat\n"));
    EXPECT_THAT(grays_of(read_images(request, services)), ElementsAre(9));
  }
  const InputFrom input(folder.write("in", "1,2\n"));
  const auto read_input = [&] { return read_numbers({.set = request.set}, services); };
  EXPECT_THAT(read_input().targets.values, ElementsAre(2));
  EXPECT_THAT(refusal(read_input), StartsWith("standard input: nothing came"));
}

TEST_F(OrdinaryFiles, DataDecimalDecidesWhatAMarkMeans) {
  using enum DecimalMark;
  struct Case {
    const char* text;
    DecimalMark mark;
    float value;
  };
  for (const auto& [text, mark, value] :
       {Case{"1,250\t0\n", comma, 1.25}, Case{"1,250\t0\n", point, 1250},
        Case{"1.250;0\n", point, 1.25}, Case{"1.250;0\n", comma, 1250},
        Case{"\"-1,250.5\",0\n", point, -1250.5}, Case{"1.234.567,5;0\n", comma, 1234567.5}}) {
    SCOPED_TRACE(text);
    request.set.format.decimal = unknown;
    EXPECT_THAT(refused_numbers(text), AllOf(StartsWith("in:1: "), HasSubstr("set data.decimal")));
    request.set.format.decimal = mark;
    EXPECT_THAT(numbers(text).inputs.values, ElementsAre(value));
  }
  EXPECT_THAT(refused_numbers("1.5;0\n"), HasSubstr("no number with a decimal comma"));
  request.set.format.decimal = unknown;
  EXPECT_THAT(numbers("1\u00A0250,5;2'000;0\n").inputs.values, ElementsAre(1250.5, 2000));
  EXPECT_THAT(refused_numbers("1;\"1,200,000\"\n2;\"3,400,000\"\n"), HasSubstr("data.decimal"));
}

TEST_F(OrdinaryFiles, DataHeaderDecidesWhatAFirstRowIs) {
  const char* const spectra = "400,410,420\n5,3,0\n2,8,1\n7,7,0\n";
  const char* const titled = "Survey,May\n1,5,2,5\n3,5,4,5\n";
  const char* const named = "7,9,price\n1,2,3\n4,5,8\n";
  for (const char* text : {spectra, titled, named}) {
    EXPECT_THAT(refused_numbers(text), AllOf(StartsWith("in:1: "), HasSubstr("set data.header")));
  }
  request.set.format.has_header = true;
  EXPECT_THAT(numbers(spectra).targets.values, ElementsAre(0, 1, 0));
  EXPECT_THAT(numbers(named).columns, ElementsAre("7", "9"));
  request.set.format.has_header = false;
  EXPECT_THAT(numbers(spectra).targets.values, ElementsAre(420, 0, 1, 0));
  EXPECT_THAT(numbers(titled).inputs.values, ElementsAre(1, 5, 2, 3, 5, 4));
}

TEST_F(OrdinaryFiles, RowsThatPassForCommentsAndTwinClassesArePointedOut) {
  EXPECT_THAT(numbers("id,a,y\n#1,1,cat\nr2,2,cat\n#3,3,dog\n# a, b, c\n\"#4\",4,Cat\n").names,
              ElementsAre("r2", "#4"));
  EXPECT_THAT(said, AllOf(HasSubstr("in:2: left out 2 rows that open with '#'"),
                          HasSubstr("\"Cat\" and \"cat\" are spelled almost alike")));
}

TEST_F(OrdinaryFiles, AFailedDownloadIsNoTable) {
  EXPECT_THAT(refused_numbers("<!DOCTYPE html>\n<p>404</p>\n"), HasSubstr("HTML page"));
}

TEST_F(OrdinaryFiles, LabelFilesHaveLimits) {
  const auto refused_as = [&](const char* file, const std::string& text) {
    folder.write(file, text);
    return refused(file);
  };
  EXPECT_THAT(refused_as("a.json", repeat("[", 65)), HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(refused_as("a.yaml", "a: " + repeat("[", 65)), HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(refused_as("a.yaml", "a: &a x\nnames: [" + repeat("*a,", 1000) + "]"),
              HasSubstr("more than 1000 anchors, aliases and tags"));
  EXPECT_THAT(refused_as("a.yaml", std::string(3 << 20, '#')), HasSubstr("longer than 2 MiB"));
  EXPECT_THAT(refused_as("a.yaml", "names: [a]\nnames: [b]"), HasSubstr("given twice"));
  add_pictures({"set/a.png"});
  folder.write("set/a.xml", voc_file(repeat("<a>", 64) + repeat("</a>", 64)));
  EXPECT_THAT(refused("set"), HasSubstr("nested more than 64 deep"));
}

}  // namespace
}  // namespace covey::io
