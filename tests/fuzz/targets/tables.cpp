// Fuzzes the readers of tables: those of numbers, and lists of images.
#include "../../io/sets_fixture.h"
#include "sets.h"

namespace covey::fuzz {
namespace {

io::SetRequest table_request(const std::filesystem::path& file, const Input& input) {
  return {.paths = {file},
          .split = "train",
          .targets = !input.option(0),
          .target_column = input.option(1) ? (input.option(2) ? "y" : "2") : "",
          .format = table_format(input)};
}

void read_number_table(const Input& input) {
  io::NumberRequest request{.set = table_request(put("numbers/in.csv", input.content), input)};
  if (input.option(3)) request.features = 2;
  if (input.option(3) && input.option(4)) request.columns = {"a", "b"};
  if (input.option(5)) request.set.paths.push_back(put("numbers/more.csv", input.part(1)));
  check_numbers(io::read_numbers(request, {}), request);
}

void read_image_list(const Input& input) {
  [[maybe_unused]] static const bool made = [] {
    for (const char* name : {"list/a.png", "list/b.png", "list/images/c.png"})
      put(name, io::flat_png(9));
    put("list/bad.png", "");
    return true;
  }();
  keep_within_scratch(input.content);
  const io::ImageRequest request{.set = table_request(put("list/in.csv", input.content), input),
                                 .skip_unreadable = input.option(3)};
  io::kind_of(request.set);
  check_images(io::read_images(request, {}), request);
}

}  // namespace

Target tables_target() {
  return {.name = "tables",
          .forms = {{read_number_table,
                     {"a,b,y\n1,2.5,0\n-3,4e1,1\n", "1 2 3.5\r4 5 6.5\r",
                      "A title\n\nid;a;b;label\n\"r;1\";1,5;2;cat\nr2;2,5;3;dog\n",
                      "# a\tb\ttarget\n1\t2\t3\n\n4\t5\t6\n"}},
                    {read_image_list,
                     {"image,label\na.png,cat\nimages/c.png,dog\n", "a.png 0\nb.png 1\n",
                      "y;file\n0,5;\"a.png\"\n1,5;images\\c.png\n"}}},
          .words =
              "a.png b.png c.png bad.png image file path id name label class target y true "
              "NA \" \t , ; # % sep=; \xFF\xFE \xE2\x88\x92"};
}

}  // namespace covey::fuzz
